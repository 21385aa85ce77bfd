package saved_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpverdict/mcpverdict/service/internal/offline/saved"
)

const (
	ping       = `{"id":1,"method":"it's é"}`
	pingQuoted = `'{"id":1,"method":"it'\''s é"}'`
	oneLine    = `curl http://h/mcp -H 'Content-Type: a/b' -d ` + pingQuoted

	traceCommand  = "$ curl -v h/mcp -d '{}'\n"
	traceSent     = "*   Trying 127.0.0.1:80...\n> POST /mcp HTTP/1.1\r\n> Host: h\r\n> Content-Length: 2\r\n> \r\n"
	traceReceived = "} [2 bytes data]\n< HTTP/1.1 100 Continue\n< HTTP/1.1 200 OK\r\n< A: b\r\n< \r\n{ [2 bytes data]\n" +
		"\r100    48  100     2  100    46    500  11500 --:--:-- --:--:-- --:--:-- 12000\n[]* Connection #0 to host h left intact\n"
)

var pastedCommands = map[string]string{
	"one line":            oneLine,
	"prompt":              "(venv) me@box:~/src$ " + oneLine + "\nme@box:~/src$ ",
	"zsh prompt":          "me@box src % " + oneLine,
	"continued":           strings.ReplaceAll(oneLine, " -", " \\\n  -"),
	"spaces after \\":     strings.ReplaceAll(oneLine, " -", " \\ \r\n  -"),
	"second prompt":       "$ " + strings.ReplaceAll(oneLine, " -", " \\\n> -"),
	"lost line ends":      strings.ReplaceAll(oneLine, " -", " \\ -"),
	"lost backslashes":    strings.ReplaceAll(oneLine, " -", "\n  -"),
	"no-break spaces":     strings.ReplaceAll(oneLine, " -", "\u00a0-"),
	"piped":               oneLine + " 2>&1 | jq .",
	"inline code":         "`" + oneLine + "`",
	"joined flags":        `curl -sSXPOST -HContent-Type:a/b -m5 -sd` + pingQuoted + ` --url h/mcp # note`,
	"double quotes":       `curl h/mcp -H "Content-Type: a/b" -d "{\"id\":1,\"method\":\"it's é\"}"`,
	"Chrome for bash":     "curl 'http://h/mcp' \\\n  -H 'Content-Type: a/b' \\\n  --data-raw $'{\"id\":1,\"method\":\"it\\'s \\u00e9\"}' \\\n  --compressed ;",
	"Chrome for cmd":      "curl ^\"http://h/mcp^\" ^\n  -H ^\"Content-Type: a/b^\" ^\n" + `  --data-raw ^"^{^\^"id^\^":1,^\^"method^\^":^\^"it's é^\^"^}^"`,
	"Firefox for cmd":     `curl "http://h/mcp" -X POST -H "Content-Type: a/b" --data-raw "{""id"":1,""method"":""it's é""}"`,
	"cmd prompt":          `C:\Users\me>curl h/mcp -H "Content-Type: a/b" -d "{\"id\":1,\"method\":\"it's é\"}" > out.txt`,
	"PowerShell":          "curl.exe h/mcp `\n -H 'Content-Type: a/b' `\n -d '{\"id\":1,\"method\":\"it''s é\"}'",
	"Windows PowerShell":  `PS C:\> curl.exe h/mcp -H "Content-Type: a/b" -d '{\"id\":1,\"method\":\"it''s é\"}'`,
	"PowerShell's quotes": "curl.exe h/mcp `\n -H 'Content-Type: a/b' -d \"{`\"id`\":1,`\"method`\":`\"it's é`\"}\"",
	"here-document":       "curl h/mcp -H 'Content-Type: a/b' -d @- <<'EOF'\n{\"id\":1,\n\"method\":\"it's é\"}\nEOF",
	"in a report":         "## Steps\ncurl -v shows it, see [1].\n> a quote\n* POST fails\n\n1. Run:\n   ```sh\n   " + oneLine + "\n   ```\nHTTP/2 is off. Thanks!",
}

// describe puts what was read on one line for each request.
func describe(t *testing.T, text string) string {
	t.Helper()
	requests, err := saved.Read("f", strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, request := range requests {
		line := fmt.Sprintf("%s %s %v %s", request.Method, request.Path, request.Headers, request.Body)
		if response := request.Response; response != nil {
			line += fmt.Sprintf(" => %d %v %s", response.Status, response.Headers, response.Body)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestCommandsOfEveryShellReadAlike(t *testing.T) {
	const want = "POST /mcp [{Host h} {User-Agent curl} {Accept */*} {Content-Type a/b}] " + ping
	for name, text := range pastedCommands {
		if got := describe(t, text); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestTracesBareMessagesAndTheirAnswers(t *testing.T) {
	const (
		traced   = "POST /mcp [{Host h}] {} => 200 [{A b}] []"
		one, two = `{"id":1,"method":"a"}`, `{"id":2,"method":"}"}`
		answer   = `{"id":1,"result":{}}`
		answered = " => 200 [{Content-Type application/json}] " + answer
		get      = "GET /mcp [{Host h} {User-Agent curl} {Accept */*}] "
	)
	for text, want := range map[string]string{
		traceCommand + traceSent + traceReceived:                                             traced,
		traceCommand + traceSent + strings.ReplaceAll(traceReceived, "< ", "<\u00a0"):        traced,
		traceCommand + traceSent + strings.ReplaceAll(traceReceived, "A", "\x1b[1mA\x1b[0m"): traced,
		traceSent + "{}\n" + traceReceived:                                                   traced,
		"```\n" + traceCommand + "```\nIt says:\n```\n" + traceSent + traceReceived + "```":  traced,
		"```\n" + traceSent + "```\nThe body:\n```json\n" + one + "\n```":                    "POST /mcp [{Host h}] " + one,
		"10:00:00.000001 > GET /mcp HTTP/2\n10:00:00.000002 > a: b\n":                        "GET /mcp [{a b}] ",
		one + "\n" + two + "\n" + answer:                                                     "POST / [] " + one + answered + "\nPOST / [] " + two,
		"  [\n  " + one + "\n  ]\n":                                                          "POST / [] [\n" + one + "\n]",
		`{"jsonrpc":"2.0",`:                                                                  `POST / [] {"jsonrpc":"2.0",`,
		"curl h/":                                                                            strings.Replace(get, "/mcp", "/", 1),
		"$ curl h/mcp\n" + answer:                                                            get + answered,
		"$ curl h/mcp\nevent: message\ndata: 1\n\n$ ":                                        get + " => 200 [{Content-Type text/event-stream}] event: message\ndata: 1\n\n",
		"$ curl -i h/mcp\nHTTP/2 405\n\n$ curl h/mcp":                                        get + " => 405 [] \n" + get,
		"I sent\n~~~\nPOST /\n\n{}\n~~~\nand got\n```\nHTTP/2 202\n```\nWhy?":                "POST / [] {} => 202 [] ",
	} {
		if got := describe(t, text); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestWhatIsSkippedOrNotExpandedIsRemarked(t *testing.T) {
	t.Setenv("TOKEN", "secret")
	text := "See:\n```js\nfetch('/mcp')\n```\n```sh\nexport A=1\ncurl $URL/mcp -H \"A: $TOKEN $(echo \"x y\")\"\n```\n"
	got, err := saved.Read("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	want := []saved.Remark{
		{Line: 3, Text: "skipped what looks like a fetch() call"},
		{Line: 6, Text: "skipped text that is no request or response"},
		{Line: 7, Text: "variables and commands are not expanded, so they are judged as they are written"},
	}
	if diff := cmp.Diff(want, got[0].Remarks); diff != "" || got[0].Headers[3].Value != `$TOKEN $(echo "x y")` {
		t.Errorf("%v\n%s", got[0].Headers, diff)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"curl h/mcp -d @body.json":                               "f:1: a body from another file",
		"curl h/mcp -H @headers":                                 "f:1: headers from another file",
		`curl h/mcp -d "$BODY"`:                                  "f:1: the body needs a variable",
		`curl h/mcp -d "$(cat body.json)"`:                       "f:1: the body needs a variable",
		`curl h/mcp -H "$AUTH"`:                                  `f:1: expected "Name: value"`,
		"curl h/mcp \\\n -d '{\n}":                               "f:2: a quote that opens here",
		"curl h/mcp -d ‘{}’":                                     "f:1: an editor has put typographic",
		"curl h/mcp -F a=b":                                      `f:1: curl's option "-F" is not read`,
		"curl h/mcp -H":                                          "f:1: curl's option --header has no value",
		"curl h/mcp -H A: b":                                     "f:1: the curl command has a second URL",
		"curl -X POST":                                           "f:1: the curl command has no URL",
		"curl h/mcp -d @- <<EOF\n{}":                             "f:1: the here-document never ends",
		traceSent + traceReceived:                                "f:2: curl -v does not print the request's body",
		`{"id":1,"result":{}}`:                                   "f:1: this response has no request",
		`{"name":"a"}`:                                           `f:1: this JSON has no "jsonrpc"`,
		"echo '{}' | curl -d @- h/mcp":                           "f:1: this looks like curl inside another command",
		"await fetch(\"/mcp\", {\n});":                           "f:1: this looks like a fetch() call",
		"See:\n```py\nimport requests\n```":                      "f:3: this looks like Python code",
		"http POST :3000/mcp id:=1":                              "f:1: this looks like an HTTPie command",
		"http :3000/mcp":                                         "f:1: this looks like an HTTPie command",
		"I ran `curl -s localhost/mcp` twice.":                   "f:1: this looks like curl inside",
		"wget http://h/mcp":                                      "f:1: this looks like a wget command",
		"Invoke-RestMethod -Uri http://h/mcp":                    "f:1: this looks like a PowerShell",
		":method: POST\n:path: /mcp":                             "f:1: this looks like HTTP/2 pseudo-headers",
		`{"log":{"entries":[{"text":"{\"jsonrpc\":\"2.0\"}"}]}}`: "f:1: this looks like a HAR file",
	} {
		if got := describe(t, text); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
