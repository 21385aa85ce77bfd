package toolsource

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// everyCapability is what the fetch declares, since some servers list a tool only to a
// client that could serve its requests. The fetch calls no tool, so it serves none.
//
//nolint:staticcheck // Roots and sampling are deprecated, but servers still ask for them.
func everyCapability() *mcp.ClientCapabilities {
	capabilities := &mcp.ClientCapabilities{
		RootsV2:     &mcp.RootCapabilities{ListChanged: true},
		Sampling:    &mcp.SamplingCapabilities{Context: &mcp.SamplingContextCapabilities{}, Tools: &mcp.SamplingToolsCapabilities{}},
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}
	capabilities.AddExtension("io.modelcontextprotocol/tasks", nil)
	capabilities.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{"text/html;profile=mcp-app"}})
	return capabilities
}

const everyTaskCapability = `{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}`

// handshakeWithTasks adds the tasks capability of 2025-11-25, for which the SDK has no field.
type handshakeWithTasks struct {
	*mcp.InitializeParams
	Capabilities struct {
		*mcp.ClientCapabilities
		Tasks json.RawMessage `json:"tasks"`
	} `json:"capabilities"`
}

func declareTasks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		handshake, isHandshake := request.(*mcp.ClientRequest[*mcp.InitializeParams])
		if !isHandshake {
			return next(ctx, method, request)
		}
		params := &handshakeWithTasks{InitializeParams: handshake.Params}
		params.Capabilities.ClientCapabilities = handshake.Params.Capabilities
		params.Capabilities.Tasks = json.RawMessage(everyTaskCapability)
		return next(ctx, method, &mcp.ClientRequest[*handshakeWithTasks]{Session: handshake.Session, Params: params})
	}
}
