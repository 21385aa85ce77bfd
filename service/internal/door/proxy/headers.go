package proxy

import (
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// requestFields returns the lines that are judged. What the proxy drops or adds of its own accord
// is settled here, so that a rule reads what the server will.
func requestFields(r *http.Request) []header.Field {
	const ownLines = 4
	fields := make([]header.Field, 0, len(r.Header)+ownLines)
	fields = append(fields, header.Field{Name: header.Host, Value: r.Host})
	for name, values := range r.Header {
		if endsAtProxy(name) {
			continue
		}
		for _, value := range values {
			fields = append(fields, header.Field{Name: name, Value: value})
		}
	}
	// A map has no order, and a refusal should name the same header each time.
	slices.SortStableFunc(fields, func(a, b header.Field) int { return strings.Compare(a.Name, b.Name) })
	if address, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		fields = append(fields, header.Field{Name: "X-Forwarded-For", Value: address})
	}
	return append(fields, header.Field{Name: "X-Forwarded-Host", Value: r.Host}, header.Field{Name: "X-Forwarded-Proto", Value: schemeOf(r)})
}

// endsAtProxy is true of headers about the connection, and of a client's claims of where it is.
// Connection and Upgrade stay until the engine has seen them.
func endsAtProxy(name string) bool {
	if strings.Contains(name, "_") {
		name = http.CanonicalHeaderKey(header.AsCGI(name))
	}
	switch name {
	case "Host", "Expect", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Forwarded", "X-Real-Ip":
		return true
	}
	return strings.HasPrefix(name, "X-Forwarded-")
}

func schemeOf(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

func sizeOf(fields []header.Field) (size int) {
	for _, field := range fields {
		size += len(field.Name) + len(field.Value)
	}
	return size
}

// forwardedHeader returns the judged lines with the verdict's edits. A verdict removes a
// Connection that names a header it rests on, so one that is left can be obeyed.
func forwardedHeader(fields []header.Field, edits header.Edits) http.Header {
	out := make(http.Header, len(fields)+len(edits.Set))
	values := make([]string, len(fields))
	for i, field := range fields {
		if earlier := out[field.Name]; earlier != nil {
			out[field.Name] = append(earlier, field.Value)
		} else if field.Name != header.Host {
			values[i] = field.Value
			out[field.Name] = values[i : i+1 : i+1]
		}
	}
	if !slices.Contains(edits.Remove, header.Connection) {
		removeNamedByConnection(out)
	}
	applyEdits(out, edits)
	delete(out, "Connection")
	delete(out, "Upgrade")
	delete(out, "Http2-Settings")
	return out
}

// removeNamedByConnection spares the lines that the proxy has added, and a token that it may have verified.
func removeNamedByConnection(lines http.Header) {
	for _, line := range lines["Connection"] {
		for name := range strings.SplitSeq(line, ",") {
			name = http.CanonicalHeaderKey(header.Trim(name))
			if !endsAtProxy(name) && name != "Authorization" {
				delete(lines, name)
			}
		}
	}
}

func applyEdits(lines http.Header, edits header.Edits) {
	for _, name := range edits.Remove {
		lines.Del(name)
	}
	for _, field := range edits.Set {
		lines.Set(field.Name, field.Value)
	}
}

func responseFields(lines http.Header) []header.Field {
	fields := make([]header.Field, 0, len(lines))
	for name, values := range lines {
		for _, value := range values {
			fields = append(fields, header.Field{Name: name, Value: value})
		}
	}
	return fields
}
