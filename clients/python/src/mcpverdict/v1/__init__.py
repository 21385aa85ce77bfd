"""Stubs generated from proto/mcpverdict/v1."""
