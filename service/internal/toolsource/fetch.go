// Package toolsource keeps a tool catalog in step with the MCP server that lists the tools.
package toolsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
)

// A server must not be able to keep a fetch going, or fill memory through one.
const (
	fetchTimeout = 30 * time.Second
	maxPages     = 1000
	maxTools     = 100_000
	maxAnswer    = 64 << 20
)

// Endpoint is an MCP server's Streamable HTTP endpoint.
type Endpoint struct {
	URL     string
	Headers http.Header
	// Secrets are parts of the headers that no error may repeat.
	Secrets []string
	Refresh time.Duration
}

// Fetch reads every page of tools/list. A tool with a bad annotation is left out,
// with a warning, as the specification asks of clients.
func (e *Endpoint) Fetch(ctx context.Context, log *slog.Logger) (*catalog.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var tools []catalog.Tool
	err := e.list(ctx, func(listed *mcp.Tool) error {
		definition, err := json.Marshal(listed)
		if err != nil {
			return err
		}
		tool, err := catalog.ParseTool(listed.Name, definition)
		if err != nil {
			log.Warn("tool left out of the catalog", "error", e.redact(err))
			return nil
		}
		tools = append(tools, tool)
		if len(tools) > maxTools {
			return fmt.Errorf("the server lists more than %d tools", maxTools)
		}
		return nil
	})
	var fetched *catalog.Catalog
	if err == nil {
		fetched, err = catalog.New(tools)
	}
	if err != nil {
		return nil, errors.New(e.redact(err))
	}
	return fetched, nil
}

func (e *Endpoint) list(ctx context.Context, each func(*mcp.Tool) error) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "mcpverdict", Version: "1"}, &mcp.ClientOptions{Capabilities: everyCapability()})
	// The SDK drops tools by rules of its own, which reject some nullable types. The
	// tools are taken before that, so that a file and a server give the same catalog.
	var page []*mcp.Tool
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if listed, isList := result.(*mcp.ListToolsResult); isList && err == nil {
				page = listed.Tools
			}
			return result, err
		}
	})
	client.AddSendingMiddleware(declareTasks)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: e.URL, HTTPClient: &http.Client{Transport: e, Timeout: fetchTimeout}, MaxRetries: -1, DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	seen := map[string]bool{}
	for cursor := ""; !seen[cursor] && len(seen) < maxPages; {
		result, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		for _, tool := range page {
			if tool == nil {
				continue
			}
			if err := each(tool); err != nil {
				return err
			}
		}
		seen[cursor] = true
		cursor = result.NextCursor
		if cursor == "" {
			return nil
		}
	}
	return fmt.Errorf("the list of tools has no end after %d pages", len(seen))
}

// RoundTrip adds the endpoint's headers. They may hold credentials, so it refuses a
// redirect to another origin.
func (e *Endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if configured, err := url.Parse(e.URL); err != nil || configured.Scheme != request.URL.Scheme || configured.Host != request.URL.Host {
		return nil, errors.New("the server redirects to another origin, which is not followed")
	}
	request = request.Clone(request.Context())
	for name, values := range e.Headers {
		request.Header[name] = values
		if name == "Host" {
			request.Host = values[0]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}
