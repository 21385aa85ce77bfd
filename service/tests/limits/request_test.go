package limits

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

func call(arguments string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"lookup","arguments":` + arguments + `}}`
}

var requestLimits = []struct {
	name  string
	limit int
	at    func(size int) post
}{
	{"body", bodyLimit, func(size int) post { return post{body: call(padded(`{"query":"`, size-len(call("")), `"}`))} }},
	{"nesting", 512, func(size int) post { return post{body: call(`{"query":` + nested(size-3) + `}`)} }},
	{"batch", 1000, func(size int) post { return post{body: batch(size, `{"jsonrpc":"2.0","method":"a"}`)} }},
	{"id", 256, func(size int) post {
		return post{body: `{"jsonrpc":"2.0","method":"ping","id":"` + padded("", size, "") + `"}`}
	}},
	{"routing value", 8 << 10, func(size int) post { return post{body: call(`{"zone":"` + padded("", size, "") + `"}`)} }},
	{"header lines", lineLimit, func(size int) post { return post{body: ping, lines: size, name: "a"} }},
}

func over(value, limit int) []string {
	return []string{"LIMIT_EXCEEDED", fmt.Sprint(" ", value), fmt.Sprint("over the limit of ", limit)}
}

func TestRequestsAtEachLimit(t *testing.T) {
	each(t, allDoors, 256, func(t *testing.T, send func(post) answer) {
		for _, test := range requestLimits {
			t.Run(test.name, func(t *testing.T) {
				send(test.at(test.limit)).want(t, http.StatusOK)
				send(test.at(test.limit+1)).want(t, http.StatusRequestEntityTooLarge, over(test.limit+1, test.limit)...)
			})
		}
	})
}

func TestRequestsFarPastALimit(t *testing.T) {
	each(t, allDoors, 256, func(t *testing.T, send func(post) answer) {
		send(post{body: nested(bodyLimit / 2)}).want(t, http.StatusRequestEntityTooLarge, over(513, 512)...)
		send(post{body: batch(5_000_000, "{}")}).want(t, http.StatusRequestEntityTooLarge, over(1001, 1000)...)
	})
}

// The other two doors get a body in one piece.
func TestEndlessRequestIsRefusedBeforeItEnds(t *testing.T) {
	s, unfinished := serve(t, 256), padded(`{"a":"`, bodyLimit+1, "")
	s.beginProcess(post{}).finish(unfinished, false).want(t, http.StatusRequestEntityTooLarge, over(bodyLimit+1, bodyLimit)...)

	const lastChunk = "0\r\n\r\n"
	text := harness.Request{Path: "/v1/forward-auth", Body: unfinished, Chunked: true}.Wire(s.HTTP)
	s.sendPart(strings.TrimSuffix(text, lastChunk)).want(t, http.StatusRequestEntityTooLarge, over(bodyLimit+1, bodyLimit)...)
}

// sendPart sends the start of a forward-auth call, and waits for the answer.
func (s service) sendPart(text string) answer {
	connection := harness.Dial(s.t, s.HTTP)
	defer connection.Close()
	go func() { _, _ = io.WriteString(connection, text) }() // The refusal may cut it short.
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	s.must(err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // The caller checks what came.
	return answer{response.StatusCode, string(body)}
}
