package mcpverdict

import (
	"errors"
	"net/http"
	"time"
)

// serve runs the handler and ends the response, however the handler ends.
func (g *guardedWriter) serve(handler http.Handler, r *http.Request) {
	defer func() {
		thrown := recover()
		// A panic before the headers leaves the response to whatever recovers it.
		untouched := false
		g.begun.Do(func() { untouched = true })
		answered := !untouched && g.finish(thrown != nil)
		// ReverseProxy throws ErrAbortHandler when a copy fails. If the client has a
		// whole error already, an abort would only keep it from reading that.
		err, _ := thrown.(error)
		if thrown != nil && (!answered || !errors.Is(err, http.ErrAbortHandler)) {
			panic(thrown)
		}
		if g.relayError != nil {
			panic(http.ErrAbortHandler)
		}
	}()
	handler.ServeHTTP(g, r)
	g.WriteHeader(http.StatusOK)
}

// finish waits for the last release, and reports whether the client got an error
// in the server's place.
func (g *guardedWriter) finish(brokenOff bool) (answered bool) {
	if g.stream == nil {
		return true
	}
	defer g.stream.Close()
	g.stream.CloseWrite()
	g.relaying.Wait()
	answered = g.relayError == nil && g.stream.Summary().GetFailed() > 0
	if g.relayError != nil || brokenOff && !answered {
		// An outer middleware may recover the panic. It must not be able to add
		// to the response, or to end it as if it were whole.
		_ = g.SetWriteDeadline(time.Unix(1, 0))
		return false
	}
	g.copyTrailers()
	return answered
}
