package eventtag_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpverdict/mcpverdict/service/internal/core/eventtag"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

var limits = mcp.DefaultLimits()

func TestMethodsGiveWayAtTheBound(t *testing.T) {
	writer := eventtag.NewWriter([]mcp.Pending{{ID: "7", Method: "tools/call"}})
	const withMethod, withoutMethod = len("mcpv1.Nwl0b29scy9jYWxsCg."), len("mcpv1.Nwo.")
	for size, want := range map[int][]mcp.Pending{
		eventtag.MaxSize - withMethod:        {{ID: "7", Method: "tools/call"}},
		eventtag.MaxSize - withMethod + 1:    {{ID: "7"}},
		eventtag.MaxSize - withoutMethod:     {{ID: "7"}},
		eventtag.MaxSize - withoutMethod + 1: nil,
	} {
		text, fits := writer.Tag(strings.Repeat("a", size))
		tag, _ := eventtag.Parse(text, limits)
		if fits != (want != nil) || !slices.Equal(tag.Owed, want) {
			t.Errorf("with an id of %d bytes, want %v, got %v (fits: %t)", size, want, tag.Owed, fits)
		}
	}
}

func TestWhatIsNoTag(t *testing.T) {
	owing := func(lines string) string {
		return eventtag.Prefix + base64.RawURLEncoding.EncodeToString([]byte(lines)) + ".e1"
	}
	small := mcp.Limits{ID: 3, Batch: 2}
	if _, isTag := eventtag.Parse(owing("123\n2\n"), small); !isTag {
		t.Error("a tag at the limits is not read")
	}
	for _, text := range []string{
		"e1", "mcpv1.", "mcpv1..", "mcpv1..%", "mcpv1..a%0D%0Ab", "mcpv1..%00", "mcpv1..%20a", "mcpv1..%FF", "mcpv1.!.e1",
		"mcpv1.." + strings.Repeat("a", eventtag.MaxSize),
		owing("null\n"), owing("\n"), owing("7.0\n"), owing("7\tx\x1b\n"), owing("1234\n"), owing("1\n2\n3\n"),
	} {
		if tag, isTag := eventtag.Parse(text, small); isTag {
			t.Errorf("%.80q is read as %v", text, tag)
		}
	}
}

// FuzzTag uses its text twice: as what a client sends back, and as a server's id.
func FuzzTag(f *testing.F) {
	f.Add("e1", "7", "tools/call", uint8(1))
	f.Add("mcpv1.Nwl0b29scy9jYWxsCg.e1", `"a\tb.\n"`, "x\n8", uint8(2))
	f.Add("mcpv1..a%2Fb é\u2028", "1e2", "a\tb", uint8(200))
	f.Add("a\x00", "7", "", uint8(0))
	f.Fuzz(func(t *testing.T, text, idText, method string, count uint8) {
		if tag, isTag := eventtag.Parse(text, limits); isTag && (tag.ServerID == "" || !httpguts.ValidHeaderFieldValue(tag.ServerID)) {
			t.Fatalf("%q restores the id %q", text, tag.ServerID)
		}
		var owed []mcp.Pending
		if id, fault := jsonrpc.ParseID(idText, limits.ID); fault == nil {
			owed = slices.Repeat([]mcp.Pending{{ID: id, Method: method}}, int(count))
		}
		written, fits := eventtag.NewWriter(owed).Tag(text)
		if !fits {
			return
		}
		if len(written) > eventtag.MaxSize || strings.ContainsFunc(written, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' }) {
			t.Fatalf("the tag %q would not survive a header", written)
		}
		tag, isTag := eventtag.Parse(written, limits)
		isSame := func(got, want mcp.Pending) bool { return got == want || got == mcp.Pending{ID: want.ID} }
		if !isTag || tag.ServerID != text || !slices.EqualFunc(tag.Owed, owed, isSame) {
			t.Fatalf("%q with %q comes back as %q", text, owed, tag)
		}
	})
}
