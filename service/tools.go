package service

import (
	"context"
	"io"

	"github.com/mcpverdict/mcpverdict/service/internal/offline/tools"
)

// ToolServer says which MCP server lists the tools.
type ToolServer = tools.Server

// SaveTools writes a server's tools and instructions as a catalog's file.
func SaveTools(ctx context.Context, server ToolServer, out, warnings io.Writer) error {
	return tools.Save(ctx, server, out, warnings)
}

// DiffTools writes how a server differs from a catalog's file.
func DiffTools(ctx context.Context, path string, server ToolServer, out, warnings io.Writer) (changed bool, err error) {
	return tools.Diff(ctx, path, server, out, warnings)
}
