package stdio

import (
	"io"
	"testing"
)

func TestOnlyDeclaredNotificationsAreAddedBetweenLines(t *testing.T) {
	const (
		declared = `"capabilities":{"logging":true,"tools":{"listChanged":true},"prompts":{},"resources":{"listChanged":true}}}}` + "\n"
		legacy   = `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25",`
		modern   = `{"jsonrpc":"2.0","id":1,"result":{"supportedVersions":["2026-07-28"],`
		added    = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n" +
			`{"jsonrpc":"2.0","method":"notifications/resources/list_changed"}` + "\n"
	)
	for _, test := range []struct{ start, end, want string }{
		{legacy, declared, added},
		{legacy, `"capabilities":{"tools":{"listChanged":false}}}}` + "\n", ""},
		{modern, declared, ""},
	} {
		client, pipe := io.Pipe()
		r := &relister{out: newOutbox(pipe)}
		r.announce()
		r.pass([]byte(pong + test.start))
		r.pass([]byte(test.end + pong[:9]))
		r.announce()
		r.pass([]byte(pong[9:]))
		r.pass([]byte(pong))
		r.out.close()
		if got, _ := io.ReadAll(client); string(got) != pong+test.start+test.end+pong+test.want+pong {
			t.Errorf("the client got\n%s", got)
		}
	}
}
