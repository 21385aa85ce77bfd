package response_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

func TestRepairsUnderAnyCutting(t *testing.T) {
	const start = `{"jsonrpc":"2.0","id":7,`
	for sent, want := range map[string]string{
		start + `"result":{},"error":null}`:                      start + `"result":{}}`,
		start + `"result":"a,b" , "\u0065rror" : null }`:         start + `"result":"a,b"  }`,
		start + `"error":null,"result":null}`:                    start + `"result":null}`,
		`{"result":null,"jsonrpc":"2.0","id":7,"error":{}}`:      start + `"error":{}}`,
		start + "\"result\":{\"\xff\":\"\xe2\x82\"}}":            start + "\"result\":{\"\uFFFD\":\"\uFFFD\"}}",
		start + "\"result\":\"\xc0\xa2é\xf0\",\"error\":null}":   start + "\"result\":\"\uFFFD\uFFFDé\uFFFD\"}",
		"[" + start + "\"error\":null,\"result\":\"\xe9\\\"\"}]": "[" + start + "\"result\":\"\uFFFD\\\"\"}]",
	} {
		for name, transport := range transports {
			wrapped := map[string]string{"events": "event: message\ndata: " + want + "\n\n", "JSON": want, "stdio": want + "\n"}[name]
			for _, size := range []int{1, 3, 1000} {
				transport.start(t).writeIn(size, transport.frameOf(sent)).end().released(wrapped).violated().noted("")
			}
		}
	}
}

func TestBadUTF8OutsideAPayloadLosesTheAnswer(t *testing.T) {
	for _, sent := range []string{
		"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":\"\xff\xff\",\"x\":\"\xff\"}",
		"{\"jsonrpc\":\"2.0\",\"id\":7,\"i\xffd\":8,\"result\":1}",
		"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":[\xff]}",
		"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":\"\\\xff\"}",
		"[{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":\"\xff\"},{\"jsonrpc\":\"2.0\",\"id\":\"\xff\",\"result\":1}]",
	} {
		for _, transport := range transports {
			transport.start(t).write(transport.frameOf(sent)).end().answered("7 MISSING_RESPONSE").violated("MALFORMED_JSON", "MISSING_RESPONSE")
		}
	}
}

func TestRepairedAnswerIsHeldToEveryRule(t *testing.T) {
	damaged := `{"jsonrpc":"2.0","id":7,"error":null,"result":"` + strings.Repeat("\xff", 100) + `"}`
	overEvents.start(t).write(event(damaged) + event(second)).end().answered("7 DUPLICATE_RESPONSE")
	small := overEvents
	small.frame = 200
	small.start(t).write(event(damaged)).end().violated("LIMIT_EXCEEDED", "MISSING_RESPONSE")
}

func TestNotificationWithANullIDPasses(t *testing.T) {
	sent := event(`{"jsonrpc":"2.0","id":null,"method":"notifications/progress"}`)
	overEvents.start(t).write(sent).released(sent).violated().noted("/id")
	overEvents.start(t).write(event(`{"jsonrpc":"2.0","id":null,"method":"ping"}`)).released("").violated("INVALID_MESSAGE")
}

func TestEndpointEvent(t *testing.T) {
	const endpoint = "event: endpoint\ndata: /message\n\n"
	old := setup{kind: mcp.HTTPSSE, mediaType: header.EventStream}
	old.start(t).write(endpoint + event(first)).wait(4 * time.Millisecond).answered().wait(time.Millisecond).answered("7")
	old.start(t).write(progress + endpoint).noted("http_sse")
	old.kind = mcp.Listen
	old.start(t).write(endpoint + event(first)).end().released(endpoint).noted("http_sse")
}
