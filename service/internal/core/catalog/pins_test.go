package catalog_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

func newPins(t *testing.T, file string) (*catalog.Pins, error) {
	t.Helper()
	tools, err := catalog.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return catalog.NewPins(tools)
}

func TestWhatCountsAsAChange(t *testing.T) {
	for _, test := range []struct {
		pinned, listed string
		changed        bool
	}{
		{`{"a":1,"b":2}`, ` { "b" : 2, "\u0061" : 1 }`, false},
		{`{"required":["a","b"]}`, `{"required":["b","a"]}`, false},
		{`{"properties":{"default":{"anyOf":[{"required":["a","b"]}]}}}`, `{"properties":{"default":{"anyOf":[{"required":["b","a"]}]}}}`, false},
		{`{"enum":[1000,0,0.5]}`, `{"enum":[1.0e3,-0.0,5E-1]}`, false},
		{`{"title":"é/😀\n\""}`, `{"title":"\u00E9\/\ud83d\ude00\u000a\u0022"}`, false},
		{`{"default":{"required":["a","b"]}}`, `{"default":{"required":["b","a"]}}`, true},
		{`{"enum":["a","b"]}`, `{"enum":["b","a"]}`, true},
		{`{"maximum":9007199254740992}`, `{"maximum":9007199254740993}`, true},
		{`{"default":1}`, `{"default":"1"}`, true},
		{`{"default":[]}`, `{"default":{}}`, true},
		{`{"default":[[],1]}`, `{"default":[[1]]}`, true},
		{`{}`, `{"default":null}`, true},
		{`{"title":"a"}`, `{"title":"b","title":"a"}`, true},
		{`{"title":"a"}`, `{"Title":"a"}`, true},
		{`{"title":"\ud83d"}`, `{"title":"\ud83e"}`, true},
		{`{"title":"\\n"}`, `{"title":"\n"}`, true},
		{`{}`, `{"enum":[` + strings.Repeat("0,", 100_000) + `0]}`, true},
	} {
		want := `{"name":"t","inputSchema":` + test.pinned + `}`
		pins, err := newPins(t, "[\n"+strings.Replace(want, ",", ",\n  ", 1)+"]")
		if err != nil {
			t.Fatal(err)
		}
		for range 2 { // The second check may use what the first remembered.
			got, change := pins.CheckTool("t", jsonrpc.Value(`{"inputSchema":`+test.listed+`,"name":"t"}`))
			if (change != nil) != test.changed || test.changed && string(got) != want {
				t.Errorf("%s against %.80s: got %s and %v", test.pinned, test.listed, got, change)
			}
		}
	}
}

func TestAFileWithTwoReadingsCannotBePinned(t *testing.T) {
	for file, want := range map[string]string{
		`[{"name":"t","inputSchema":{}},{"name":"t","title":"T","inputSchema":{}}]`: "listed twice",
		`[{"name":"t","title":"a","title":"b","inputSchema":{}}]`:                   `duplicate object member name "title"`,
		`{"instructions":["a"],"tools":[]}`:                                         "must be a string",
	} {
		if _, err := newPins(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

// FuzzDefinitions holds the one-pass reader to a plain decoder.
func FuzzDefinitions(f *testing.F) {
	f.Add(`{"a":[1,"\u00e9\\",{"b":null}],"":{}}`, `{"":{},"a":[1.0,"é\\",{"b":null}]}`)
	f.Add(`"\ud83d\u0041"`, ` 12 `)
	f.Fuzz(func(t *testing.T, a, b string) {
		var first, second any
		if json.Unmarshal([]byte(a), &first) != nil || json.Unmarshal([]byte(b), &second) != nil {
			return
		}
		isSame := catalog.ReadDefinition(jsonrpc.Value(a)).Digest() == catalog.ReadDefinition(jsonrpc.Value(b)).Digest()
		if isSame && !reflect.DeepEqual(first, second) && !strings.Contains(a, "Schema") {
			t.Errorf("%s and %s have one digest", a, b)
		}
	})
}
