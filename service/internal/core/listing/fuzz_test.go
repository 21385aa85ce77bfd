package listing_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/listing"
)

// FuzzEdit holds the splicing of a list to the same edit on what encoding/json decodes.
func FuzzEdit(f *testing.F) {
	f.Add(`{"tools":[ {"name":"x"} , {"name":"a","n":1.0e0},{"name":"\u0078"} ],"nextCursor":"c"}`)
	f.Add(`{"more":{"tools":[{"name":"x"}]},"t\u006fols":[1,null,{},{"name":"b"}]}`)
	f.Add(`{"tools":[{"name":"a","Name":"x"}],"Tools":[{"name":"x"}]}`)
	edits := &listing.Edits{Lists: listing.Tools, Item: func(item listing.Item) jsonrpc.Value {
		if !item.HasName || item.Name == "x" {
			return ""
		}
		return item.Text
	}}
	f.Fuzz(func(t *testing.T, result string) {
		var scanner jsonrpc.Scanner
		answer := envelope + result + "}"
		if !json.Valid([]byte(result)) || scanner.Scan([]byte(answer), jsonrpc.Options{MaxDepth: 64, MaxBatch: 1, OpaqueParams: true}) != nil {
			return
		}
		replacement, fault := listing.Edit(&scanner.Messages[0], edits)
		if fault != nil {
			return
		}
		if replacement == "" {
			replacement = answer
		}
		want, got := decodeResult(t, answer), decodeResult(t, replacement)
		if slices.ContainsFunc(toolsOf(got), isHidden) {
			t.Fatalf("%s still has a hidden tool", replacement)
		}
		// encoding/json turns half a surrogate pair into U+FFFD, so it cannot tell which such names we drop.
		if strings.Contains(strings.ToLower(result), `\ud`) {
			return
		}
		if tools := toolsOf(want); tools != nil {
			want["tools"] = slices.DeleteFunc(tools, isHidden)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %s", answer, replacement)
		}
	})
}

// decodeResult returns nil for a result that is not an object.
func decodeResult(t *testing.T, answer string) map[string]any {
	var message map[string]any
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.UseNumber()
	if err := decoder.Decode(&message); err != nil {
		t.Fatalf("%s: %v", answer, err)
	}
	result, _ := message["result"].(map[string]any)
	return result
}

func toolsOf(result map[string]any) []any {
	tools, _ := result["tools"].([]any)
	return tools
}

func isHidden(tool any) bool {
	members, _ := tool.(map[string]any)
	name, hasName := members["name"].(string)
	return !hasName || name == "x"
}
