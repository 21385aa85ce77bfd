// Package mcp holds the values that the request and response sides share: limits, versions
// and what a response owes.
package mcp

import (
	"strings"
	"time"
)

// StreamKind is the transport that a response arrives on. Its numbers are those of the
// contract's ExchangeKind.
type StreamKind int32

// The kinds.
const (
	// Post is the answer to a POST.
	Post StreamKind = iota + 1
	// Listen is a GET stream, which carries no responses.
	Listen
	// Resume is a GET stream with Last-Event-ID.
	Resume
	// Stdio is newline-delimited frames in both directions.
	Stdio
	// HTTPSSE is a GET with no session or version header: the old HTTP+SSE
	// transport if the stream opens with an endpoint event, and otherwise Listen.
	HTTPSSE
	// PassThrough has nothing to judge.
	PassThrough
)

// Expectation is what is known of a request when its response begins.
type Expectation struct {
	Kind StreamKind
	// Version is empty when the request declared none.
	Version string
	Pending []Pending
}

// Clone returns a copy that does not point into the request.
func (e Expectation) Clone() Expectation {
	clone := Expectation{Kind: e.Kind, Version: strings.Clone(e.Version), Pending: make([]Pending, len(e.Pending))}
	for i, request := range e.Pending {
		clone.Pending[i] = Pending{ID: strings.Clone(request.ID), Method: strings.Clone(request.Method)}
	}
	return clone
}

// Pending is a request that is owed a response.
type Pending struct {
	// ID is canonical JSON text.
	ID     string
	Method string
}

// firstModernVersion is the revision that made the routing headers required.
const firstModernVersion = "2026-07-28"

// IsLegacy reports whether version is a date before 2026-07-28. Anything else is
// modern, so that an unknown version never buys weaker checks.
func IsLegacy(version string) bool {
	if version >= firstModernVersion {
		return false
	}
	_, err := time.Parse(time.DateOnly, version)
	return err == nil
}
