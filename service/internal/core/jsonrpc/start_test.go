package jsonrpc_test

import (
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

func TestIDAtStart(t *testing.T) {
	for start, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"params":{"a":"xx`: `7`,
		`{"params":{"id":1},"id":"a\u0062","me`:     `"ab"`,
		"\uFEFF { \"id\" : 7 ":                      `7`,
		`{"id":"a"`:                                 `"a"`,
		`{"id":7}`:                                  `7`,
		`{"id":12`:                                  ``,
		`{"id":1e`:                                  ``,
		`{"id":"ab`:                                 ``,
		`{"id":null,`:                               ``,
		`{"id":"over the limit",`:                   ``,
		`{"id":1,"id":2,`:                           ``,
		`{"id":1,"ID":2,`:                           ``,
		`{"params":{"id":1,`:                        ``,
		`[{"id":1},`:                                ``,
		``:                                          ``,
	} {
		if got := jsonrpc.IDAtStart([]byte(start), 8); got != want {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}
