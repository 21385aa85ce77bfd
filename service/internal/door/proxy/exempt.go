package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

// exemptPaths are forwarded unjudged, as they are written.
type exemptPaths []string

func (e exemptPaths) check(server *upstream) error {
	for _, path := range e {
		if !request.IsPlainPath(path) {
			return fmt.Errorf("--exempt: %q is not a path such as /token, or /oauth/ for all under it", path)
		}
		endpoint := strings.TrimSuffix(server.path, "/")
		if one := (exemptPaths{path}); one.covers(endpoint) || one.covers(endpoint+"/") {
			return fmt.Errorf("--exempt: %q covers the path of --upstream, so no call would be checked", path)
		}
	}
	return nil
}

// covers is false for a path that some server could read as another.
func (e exemptPaths) covers(path string) bool {
	for _, exempt := range e {
		if path == exempt || strings.HasSuffix(exempt, "/") && strings.HasPrefix(path, exempt) && request.IsPlainPath(path) {
			return true
		}
	}
	return false
}

// forwardExempt runs after the exchange has ended, within ClientTimeout. It allows no upgrade,
// since a tunnel would reach every path.
func (c *call) forwardExempt() {
	r := c.client.request
	proxy := httputil.ReverseProxy{
		Transport: c.door.transport,
		ErrorLog:  c.door.errorLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.Header, p.Out.Trailer = forwardedHeader(requestFields(r), header.Edits{}), nil
			c.door.upstream.address(p.Out, r.URL.EscapedPath(), c.door.upstream.clientQuery(r.URL.RawQuery))
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusSwitchingProtocols {
				return errUpgrade
			}
			c.door.upstream.keepClientHere(response, r)
			c.allowOrigin(response.Header)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			cause := noAnswer(err)
			if r.Context().Err() == nil {
				c.door.errorLog.Print(cause.Message)
			}
			c.sendReply(badGateway(cause))
		},
	}
	ctx, cancel := context.WithTimeout(r.Context(), ClientTimeout)
	defer cancel()
	proxy.ServeHTTP(c.client.writer, r.WithContext(ctx))
}
