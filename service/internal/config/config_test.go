package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

func load(text string) ([]Profile, error) {
	files := map[string]string{"etc/c.yaml": text, "etc/token": "from-file\n"}
	return Source{Config: "etc/c.yaml"}.Load(func(path string) ([]byte, error) {
		if content, found := files[path]; found {
			return []byte(content), nil
		}
		return nil, fmt.Errorf("%s: %w", path, os.ErrNotExist)
	})
}

// settings begin at line 3.
func settings(lines string) string {
	return "profiles:\n  p:\n    " + strings.ReplaceAll(lines, "\n", "\n    ") + "\n"
}

func TestEveryKey(t *testing.T) {
	t.Setenv("MCP_TOKEN", "token")
	profiles, err := Source{Config: "../../../examples/config/every-key.yaml"}.Load(os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	plain, p, trial := profiles[0], profiles[1], profiles[2]
	bounds := mcp.Limits{RequestBody: 4 << 20, ResponseFrame: 8 << 20, Nesting: 64, Batch: 20, ID: 128, RoutingValue: 2048, HeaderLines: 200}
	for key, c := range map[string][2]any{
		"defaults":          {plain.Request.Limits, mcp.DefaultLimits()},
		"mode":              {[]bool{plain.Shadow, p.Shadow, trial.Shadow}, []bool{false, false, true}},
		"versions":          {p.Request.Versions, []string{"2026-07-28"}},
		"stateless":         {p.Request.Stateless && p.Response.Stateless, true},
		"batches":           {p.Request.Batches, message.BatchesNever},
		"unverified_params": {p.Request.Unverified, request.UnverifiedDeny},
		"allowed_origins":   {p.Request.Origins, []string{"https://app.example"}},
		"settle":            {*p.Response.Settle, 250 * time.Millisecond},
		"limits":            {[]mcp.Limits{p.Request.Limits, p.Response.Limits}, []mcp.Limits{bounds, bounds}},
		"file":              {p.Request.Tools.Len(), 2},
		"url":               {trial.Endpoint.URL, "http://127.0.0.1:8080/mcp"},
		"headers":           {trial.Endpoint.Headers.Get("Authorization"), "Bearer token"},
		"refresh":           {trial.Endpoint.Refresh, time.Minute},
		"rules":             {[]bool{trial.Request.Policy[0].Allow, trial.Request.Policy[1].Allow}, []bool{false, true}},
		"message":           {p.Request.Policy[0].Message, "Only an admin may purge."},
	} {
		if diff := cmp.Diff(c[1], c[0]); diff != "" {
			t.Errorf("%s:\n%s", key, diff)
		}
	}
}

func TestYAMLAsPeopleWriteIt(t *testing.T) {
	block := settings(`versions: # dates
  - 2026-07-28
allowed_origins:
- HTTPS://App.Example:443/
# a comment
limits:
  request_body: 4194304
tools:
  url: http://a.example:8080/mcp?x=1
  headers:
    X-Key: ${file:token}
rules:
  - name: r
    deny: >-
      name == "a" ||
      name == "b"`)
	const flow = `versions: [2026-07-28], allowed_origins: [https://app.example], limits: {request_body: 4 MiB}, ` +
		`tools: {url: http://a.example:8080/mcp?x=1, headers: {X-Key: "${file:token}"}}`
	const rule = `{name: r, deny: '!(name == "a")'}`
	for name, text := range map[string]string{
		"block":             block,
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"),
		"markers":           "# top\n---\n" + block + "...\n",
		"plain, two lines":  strings.Replace(block, ">-", "", 1),
		"quoted":            strings.NewReplacer("2026-07-28", `"2026-07-28"`, "4194304", "'4MiB'").Replace(block),
		"underscores":       strings.Replace(block, "4194304", "4_194_304", 1),
		"flow":              "profiles: {p: {" + flow + ", rules: [" + rule + "]}}",
		"merge":             "x-a: &a {" + flow + "}\nx-b: &b {versions: [2025-03-26]}\n" + settings("<<: [*a, *b]\nrules: ["+rule+"]"),
		"anchors in a list": "x-rules:\n  - &r " + rule + "\nprofiles: {p: {" + flow + ", rules: [*r]}}",
	} {
		profiles, err := load(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		p := profiles[0]
		got := fmt.Sprintln(p.Request.Versions, p.Request.Origins, p.Request.Limits.RequestBody, p.Endpoint.URL, p.Endpoint.Headers, len(p.Request.Policy))
		if got != "[2026-07-28] [https://app.example] 4194304 http://a.example:8080/mcp?x=1 map[X-Key:[from-file]] 1\n" {
			t.Errorf("%s: read as %s", name, got)
		}
	}
}

func TestErrorsGiveTheLine(t *testing.T) {
	rule := func(lines string) string { return settings("rules:\n- name: r\n  " + lines) }
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "no profile"},
		{"# nothing\n", 1, "no profile"},
		{"profiles:\n", 1, "no profile"},
		{"profiles: {}", 1, "no profile"},
		{"\nprofile: {}", 2, `unknown key "profile"`},
		{"profiles: [a]", 1, "expected a mapping"},
		{"profiles:\n  a b: {}", 2, "name"},
		{"profiles:\n  a: {}\n  a: {}", 3, `"a"`},
		{"profiles: {a: {}}\n---\nprofiles: {b: {}}", 3, "second YAML document"},
		{"profiles:\n\tp: {}", 2, ""},
		{"\ufeff# c\r\n\r\nprofiles:\r\n  p:\r\n    # c\r\n    mod: shadow\r\n", 6, `unknown key "mod"`},
		{settings("limits:\n  body: 1"), 4, `unknown key "body"`},
		{settings("<<: *absent"), 3, "no anchor"},
		{settings("mode: audit"), 3, "enforce, shadow"},
		{settings("versions:\n- 2026-07-28\n- latest"), 5, "not a protocol version"},
		{settings("versions: []"), 3, "no version"},
		{settings("stateless: maybe"), 3, "not one of"},
		{settings("batches: true"), 3, "always, legacy, never"},
		{settings("unverified_params: drop"), 3, "auto, deny, forward, remove"},
		{settings("allowed_origins: [app.example]"), 3, "not an origin"},
		{settings(`allowed_origins: ["https://*.example"]`), 3, "not an origin"},
		{settings("allowed_origins: [*]"), 3, ""},
		{settings("settle: 100"), 3, "unit"},
		{settings("settle: -1s"), 3, "not between"},
		{settings("limits: {request_body: 0}"), 3, "not between"},
		{settings("limits: {request_body: 1GiB}"), 3, "not between"},
		{settings("limits:\n  request_body: 1,5MiB"), 4, "whole number"},
		{settings("limits: {batch: 1.000}"), 3, "whole number"},
		{settings("tools: {}"), 3, "needs a file or a url"},
		{settings("tools:\n  file: absent.json"), 4, "etc/absent.json"},
		{settings("tools: {url: a.example}"), 3, "MCP endpoint"},
		{settings("tools:\n  url: http://a.example\n  refresh: 0s"), 5, "not between"},
		{settings("tools:\n  url: http://a.example\n  headers:\n    A: ${MCPVERDICT_ABSENT}"), 6, "not set"},
		{settings("rules:\n- deny: true"), 4, "no name"},
		{rule("message: m"), 4, "either deny or allow"},
		{rule("deny: true\n  allow: true"), 4, "either deny or allow"},
		{rule("deny: true\n- name: r\n  deny: true"), 6, "two rules"},
		{rule("when: true"), 5, `unknown key "when"`},
		{rule("deny: name"), 5, "not a boolean"},
		{rule("deny: name == 1"), 5, "no matching overload"},
		{rule(`deny: name.matches("(")`), 5, "missing closing )"},
		{rule("deny: | # why\n\n    name == 'a' &&\n    tol == 'b'\n  message: m"), 8, "undeclared reference to 'tol'"},
		{rule("deny: |\n    name == 'a' &&\n    true\n  mesage: m"), 8, "unknown key"},
		{rule("deny: name == 'a' &&\n    true\n  mesage: m"), 7, "unknown key"},
		{rule("deny: !has(claims.sub)"), 5, "quotes"},
		{rule("deny: ! has(claims.sub)"), 5, "quotes"},
		{rule("deny: !has(claims.sub)\n  message: m"), 5, "quotes"},
		{rule(`deny: !("admin" in claims.roles)`), 5, "quotes"},
		{rule(`deny: !(name in ["a", "b"])`), 5, "quotes"},
		{rule(`allow: "admin" in claims.roles`), 5, "quotes"},
		{rule(`deny: has(claims.a) ? true : false`), 5, "quotes"},
	} {
		_, err := load(c.text)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("etc/c.yaml: line %d: ", c.line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want line %d and %q", c.text, err, c.line, c.want)
		}
	}
}

func TestNothingIsSilentlyLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		settings("allowed_origins:\n  # - https://app.example"):                              "line 3: allowed_origins lists nothing",
		settings("rules:\n- name: a\n  deny: >\n    name == 'a' // one\n    || name == 'b'"): "// comment",
		settings("stateless: true") + "---\n# note\n---\n" + settings("stateless: false"):    "line 7: a second YAML document",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
	profiles, err := load(`---
profiles:
  base: &base
    rules: &common [{name: a, deny: 'name.startsWith("file://")'}]
  heir:
    <<: *base
    rules:
  more:
    rules: [*common, {name: b, deny: "true"}]
`)
	if err != nil || len(profiles[1].Request.Policy) != 1 || len(profiles[2].Request.Policy) != 2 {
		t.Errorf("got %+v and %v", profiles, err)
	}
}
