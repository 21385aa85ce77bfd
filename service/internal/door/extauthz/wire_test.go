package extauthz

import (
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"

	"github.com/mcpverdict/mcpverdict/service/tests/twins"
)

func FuzzCheckWire(f *testing.F) {
	for i, c := range twins.Requests(f) {
		http := &authv3.AttributeContext_HttpRequest{Method: c.HTTPMethod, Path: "/mcp", Size: int64(len(c.Body)), RawBody: c.Body, HeaderMap: twins.RawHeaders(c.Headers)}
		attributes := &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Http: http}}
		twins.Add(f, &authv3.CheckRequest{Attributes: attributes})
		http.HeaderMap, http.RawBody, http.Body, http.Headers = nil, nil, string(c.Body), map[string]string{}
		for _, line := range c.Headers {
			http.Headers[line[0]] = line[1]
		}
		attributes.MetadataContext, attributes.ContextExtensions = twins.AdminMetadata(), map[string]string{profileExtension: twins.Profile(i)}
		twins.Add(f, &authv3.CheckRequest{Attributes: attributes})
	}
	judge := twins.Engine(f)
	f.Fuzz(func(t *testing.T, encoded []byte) { twins.Compare(t, judge, encoded, checkInPlace, check) })
}
