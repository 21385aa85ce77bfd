package profiles_test

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

func TestTheOfficialClientWorksUnderTheAllowList(t *testing.T) {
	server := harness.Serve(t, "--config", example("allow-list.yaml"))
	tools := mcp.NewServer(&mcp.Implementation{Name: "server", Version: "1"}, nil)
	for _, name := range []string{"lookup", "purge"} {
		mcp.AddTool(tools, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name}}}, nil, nil
		})
	}
	for _, version := range []string{modern, legacy} {
		t.Run(version, func(t *testing.T) {
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: version == modern})
			g := startGateway(t, proc, server, handler, nil)
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			session := harness.Must(mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1"}, nil).Connect(ctx,
				&mcp.StreamableClientTransport{Endpoint: "http://" + g.Address + "/mcp"}, &mcp.ClientSessionOptions{ProtocolVersion: version}))
			defer session.Close()
			if agreed, listed := session.InitializeResult().ProtocolVersion, harness.Must(session.ListTools(ctx, nil)); agreed != version || len(listed.Tools) != 2 {
				t.Errorf("agreed on %s and listed %v", agreed, listed)
			}
			if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "purge"}); err == nil || !strings.Contains(err.Error(), "allow-list") {
				t.Errorf("purge gave %v", err)
			}
			if result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "lookup"}); err != nil || result.IsError {
				t.Errorf("lookup gave %v, %v", result, err)
			}
		})
	}
}

func TestTheTenantMustBeTheCallers(t *testing.T) {
	client := pb.NewValidationServiceClient(harness.Serve(t, "--config", example("tenant.yaml")).Dial())
	for arguments, want := range map[string]bool{
		`{"tenant":"a"}`: true, `{"tenant":"b"}`: false, `{}`: false, `{"tenant":["a"]}`: false, `{"tenant":"a","Tenant":"b"}`: false,
	} {
		if got := validate(t, client, call("lookup", arguments), map[string]any{"tenant": "a"}); (got.GetVerdict() != nil) != want {
			t.Errorf("%s: %v", arguments, got)
		}
	}
	if got := validate(t, client, call("lookup", `{"tenant":null}`), nil); got.GetVerdict() != nil {
		t.Errorf("a caller with no claims got %v", got)
	}
}

func TestCommands(t *testing.T) {
	purge, admin := harness.WriteFile(t, "purge.http", call("purge", "{}").Wire("a.example")), example("admin-only.yaml")
	for _, c := range []struct {
		arguments []string
		code      int
		text      string
	}{
		{[]string{"config", "check", "--skip-secrets", example("every-key.yaml")}, 0, "payments: ok (mode: enforce, rules: 2, tools: 2)"},
		{[]string{"config", "check", harness.WriteFile(t, "bad.yaml", "profiles:\n  a:\n    mod: shadow\n")}, 1, `bad.yaml: line 3: unknown key "mod"`},
		{[]string{"check", "--config", admin, purge}, 1, "Only an admin may purge."},
		{[]string{"check", "--config", admin, "--claims", `{"roles":["admin"]}`, purge}, 0, "PASS"},
		{[]string{"check", "--config", admin, "--claims", "admin", purge}, 2, "not a JSON object"},
		{[]string{"check", "--config", admin, "--profile", "other", purge}, 2, `no profile "other"`},
		{[]string{"check", "--config", example("every-key.yaml"), "--profile", "payments", purge}, 1, "UNSUPPORTED_VERSION"},
		{[]string{"check", "--config", harness.WriteFile(t, "shadow.yaml", shadow), purge}, 0, "would be REFUSED POLICY_DENIED"},
	} {
		command := exec.CommandContext(t.Context(), harness.Binary(t), c.arguments...)
		output, err := command.CombinedOutput()
		if command.ProcessState.ExitCode() != c.code || !strings.Contains(string(output), c.text) {
			t.Errorf("%v: %v\n%s", c, err, output)
		}
	}
}
