//go:build curl

package saved_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/offline/saved"
)

// The commands here are the test's own, and reach only its server.
func TestCommandsAndTracesAreWhatCurlSends(t *testing.T) {
	received := make(chan string, 1)
	show := func(method, path string, headers http.Header, body []byte) string {
		for _, name := range []string{"Host", "User-Agent", "Content-Length"} {
			headers.Del(name)
		}
		return fmt.Sprintf("%s %s %q %q", method, path, headers, body)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- show(r.Method, r.RequestURI, r.Header, body)
		_, _ = io.WriteString(w, "answer")
	}))
	defer server.Close()
	for _, arguments := range []string{
		``, `-d '{}'`, `--json '{"a":' --json 1}`, `-d a -d b`, `-Gd a=b`, `-X DELETE -H 'Accept:' -H 'Empty;'`,
		`-sH 'Mcp-Name: a' -H "mcp-name:  b " --data-raw @x`, `-u me:word -b a=b -e there`, `--json {} -H 'content-type: a/b'`,
		`-d $'a\n\x41\101\'\"\\\q'`, `-d "a\$b\\c\d\"'" -H A:\ b`, "--data-binary @- <<EOF\n a\\$\nb\nEOF",
	} {
		command := "curl -qv --noproxy '*' '" + server.URL + "/mcp?q#f' " + arguments
		output, err := exec.CommandContext(t.Context(), "bash", "-c", command).CombinedOutput()
		if err != nil {
			t.Fatalf("this test needs bash and curl 7.82 or later from the system's packages: %v\n%s", err, output)
		}
		want := <-received
		for _, text := range []string{command, command + "\n" + string(output)} {
			requests, err := saved.Read("f", strings.NewReader(text))
			if err != nil || len(requests) != 1 {
				t.Fatalf("%v, %d requests in\n%s", err, len(requests), text)
			}
			request, headers := requests[0], http.Header{}
			for _, field := range request.Headers {
				headers.Add(field.Name, field.Value)
			}
			if got := show(request.Method, request.Path, headers, request.Body); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
			}
			if text != command && (request.Response == nil || string(request.Response.Body) != "answer") {
				t.Errorf("%s\nthe response is %+v", text, request.Response)
			}
		}
	}
}
