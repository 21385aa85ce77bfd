package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
)

const list = `[
{"name":"météo","description":"cut \ud83d","inputSchema":{"properties":{
 "a":{"type":["string","null"],"x-mcp-header":"User_Id"},
 "b/~":{"properties":{"c":{"anyOf":[{"type":"integer"},{"type":"null"}],"x-mcp-header":"Shard"}}},
 "x-mcp-header":{"type":"object","default":{"x-mcp-header":""},"const":{"x-mcp-header":1},
  "enum":[{"x-mcp-header":"E"}],"examples":[{"properties":{"z":{"x-mcp-header":"Z"}}}]}}}},
{"name":"plain","inputSchema":{}}, {"name":"plain","inputSchema":{"type":"object"}}]`

func TestSavedFormsGiveTheSameBindings(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	if err != nil {
		t.Fatal(err)
	}
	events := ": ping\n\nid: 1\ndata:\n\n" + `data: {"method":"notifications/message"}` + "\n\nevent: message\n" +
		`data: {"id":1,"result":{"tools":` + strings.ReplaceAll(list, "\n", "\ndata: ") + "}}\n"
	wideEvents, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(events)
	if err != nil {
		t.Fatal(err)
	}
	want := []catalog.Binding{
		{Header: "mcp-param-shard", Name: "shard", Path: []string{"b/~", "c"}, Pointer: "/params/arguments/b~1~0/c"},
		{Header: "mcp-param-user_id", Name: "user_id", Path: []string{"a"}, Pointer: "/params/arguments/a"},
	}
	for name, text := range map[string]string{
		"array":          "\n " + list + "\n",
		"result":         `{"tools":` + list + `,"nextCursor":null}`,
		"response":       `{"jsonrpc":"2.0","id":1,"result":{"tools":` + list + `}}`,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
		"UTF-16":         wide,
		"events":         events,
		"events, UTF-16": wideEvents,
		"curl -i":        "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200 \r\ncontent-type: text/event-stream\r\n\r\n" + strings.ReplaceAll(events, "\n", "\r\n"),
		"curl -i, JSON":  "HTTP/1.1 307 Moved\nLocation: /mcp/\n\nHTTP/1.1 200 OK\n\n" + list,
	} {
		tools, err := catalog.Parse([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got, listed := tools.Bindings("météo")
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(catalog.Binding{}, "Declaration")); diff != "" || !listed || tools.Len() != 2 {
			t.Errorf("%s: listed %t, %d tools\n%s", name, listed, tools.Len(), diff)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	tool := func(property string) string {
		return fmt.Sprintf(`[{"name":"t","inputSchema":{"properties":{"p":%s}}}]`, property)
	}
	const bound = `{"type":"string","x-mcp-header":"A"}`
	for _, test := range []struct{ text, want string }{
		{"", "line 1: not valid JSON"},
		{"[\n{},\n?]", "line 3: not valid JSON"},
		{"{\"tools\":[],\n\"tools\":[]}", `"tools" is given twice`},
		{`{"error":{"code":1,"message":"no token"}}`, `error response, not a list of tools: "no token"`},
		{`{"result":{}}`, `no "tools" array`},
		{`{"tools":null}`, `no "tools" array`},
		{`{"result":{"tools":[],"nextCursor":"2"}}`, "one page of several"},
		{`[{"inputSchema":{}}]`, `tool number 1 has no "name"`},
		{`[{"name":"t","input_schema":{}}]`, "by_alias=True"},
		{`[{"name":"t"}]`, `tool "t" has no inputSchema`},
		{"HTTP/1.1 401 Unauthorized\r\n\r\n", "the status 401"},
		{"HTTP/1.1 200 OK\r\n\r\n[\n?]", "line 4: not valid JSON"},
		{"event: endpoint\ndata: /messages\n\n", "has no answer"},
		{"data: {}\n\ndata: {}\n\n", "more than one answer"},
		{"data: {\n\n", "the data of event 1"},
		{`[{"name":"t","inputSchema":"{}"}]`, "not an object"},
		{`[{"name":"t","inputSchema":` + bound + `}]`, "on the schema itself"},
		{`[{"name":"t","inputSchema":{}},` + tool(bound)[1:], `tool "t" is listed twice`},
		{tool(`{"type":"string","x-mcp-header":""}`), `tool "t": property "p": x-mcp-header is empty`},
		{tool(`{"type":"string","x-mcp-header":true}`), "not a string"},
		{tool(`{"type":"string","x-mcp-header":"A\nB"}`), `"A\nB" is not an HTTP token`},
		{tool(`{"type":"number","x-mcp-header":"A"}`), `not "number"`},
		{tool(`{"type":["string","array"],"x-mcp-header":"A"}`), `not "array"`},
		{tool(`{"type":"null","x-mcp-header":"A"}`), "none is declared"},
		{tool(`{"anyOf":[{"type":"string"},{}],"x-mcp-header":"A"}`), "none is declared"},
		{tool(bound + `,"q":{"type":"boolean","x-mcp-header":"a"}`), `property "q": x-mcp-header "a" repeats that of property "p"`},
		{tool(`{"items":{"properties":{"q":` + bound + `}}}`), `property "p.items.q": x-mcp-header is under "items"`},
		{tool(`{"oneOf":[` + bound + `]}`), `under "oneOf"`},
		{tool(`{"$defs":{"default":` + bound + `}}`), `under "$defs"`},
	} {
		if _, err := catalog.Parse([]byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	tools, err := catalog.Parse([]byte(list))
	if err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(10, func() {
		if _, listed := tools.Bindings("other"); listed || !tools.Known("mcp-param-user_id") || tools.Known("mcp-param-user-id") {
			t.Error("wrong tool or header")
		}
		if tools.OtherSpelling("mcp-param-user-id") != "mcp-param-user_id" || tools.OtherSpelling("mcp-param-user_id") != "" {
			t.Error("wrong twin")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestNilCatalogIsEmpty(t *testing.T) {
	var tools *catalog.Catalog
	if _, listed := tools.Bindings("t"); listed || tools.Known("mcp-param-a") || tools.OtherSpelling("mcp-param-a_b") != "" || tools.Len() != 0 {
		t.Error("a nil catalog has content")
	}
}
