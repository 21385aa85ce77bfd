package harness

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
)

// ToolList is a modern server that answers tools/list with exactly this result, gzipped.
func ToolList(result string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var call struct{ ID json.RawMessage }
		_ = json.NewDecoder(r.Body).Decode(&call) // A bad request gets a bad answer.
		answer := result
		if r.Header.Get("Mcp-Method") == "server/discover" {
			answer = `{"supportedVersions":["2026-07-28"],"ttlMs":60000.0}`
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := Must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		defer zipped.Close()
		_, _ = fmt.Fprintf(zipped, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, answer)
	}
}
