package envoy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unicode/utf8"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/proto"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

// This file is the fast twin of authz.go, and FuzzCheckWire holds the two together.
// The numbers are those of the fields in Envoy's messages.

// checkReading is what is read from a CheckRequest. It points into the message.
type checkReading struct {
	request.Request
	joined        []header.Field
	text, profile string
	size          int64
	metadata      []byte
	odd           bool
}

var checkReadings = sync.Pool{New: func() any { return new(checkReading) }}

// CheckWire is Check for an encoded CheckRequest, which it neither decodes in full nor
// copies. It returns nil, with nothing judged, for a message that it leaves to Check.
func (a *Authorization) CheckWire(ctx context.Context, message []byte) proto.Message {
	in := checkReadings.Get().(*checkReading)
	defer func() {
		*in = checkReading{Request: request.Request{Headers: header.Reuse(in.Headers)}, joined: header.Reuse(in.joined)}
		checkReadings.Put(in)
	}()
	if in.read(message); in.odd {
		return nil
	}
	decision := a.Engine.Call(ctx, engine.DoorExtAuthz, in.profile).Judge(&in.Request)
	defer decision.Release()
	if decision.Mismatch != nil {
		return CheckResponse(decision)
	}
	return encodeAllow(decision).Message()
}

func (in *checkReading) read(message []byte) {
	for top := grpcwire.Read(message, &in.odd); top.Next(); {
		if top.Number == 1 { // attributes
			in.readAttributes(top.Message())
		}
	}
	if len(in.Headers) == 0 {
		slices.SortFunc(in.joined, byName)
		in.Headers = append(in.Headers, in.joined...)
		in.odd = in.odd || len(slices.CompactFunc(in.joined, func(a, b header.Field) bool { return a.Name == b.Name })) < len(in.Headers)
	}
	completeRequest(&in.Request, in.text, in.size)
	if len(in.metadata) > 0 {
		in.Claims = encodedClaims(in.metadata)
	}
}

func (in *checkReading) readAttributes(attributes grpcwire.Reader) {
	for attributes.Next() {
		switch attributes.Number {
		case 4: // request
			for outer := attributes.Message(); outer.Next(); {
				if outer.Number == 2 { // http
					in.readHTTP(outer.Message())
				}
			}
		case 10: // context_extensions
			if key, value := attributes.Entry(); key == profileExtension {
				in.profile = value
			}
		case 11: // metadata_context
			in.odd = in.odd || len(in.metadata) > 0 // two would have to be merged
			in.metadata = attributes.Bytes()
		}
	}
}

func (in *checkReading) readHTTP(http grpcwire.Reader) {
	for http.Next() {
		switch http.Number {
		case 2:
			in.Method = http.Text()
		case 3: // headers
			name, value := http.Entry()
			in.joined = append(in.joined, header.Field{Name: name, Value: value})
		case 4:
			in.Path = http.Text()
		case 9:
			in.size = http.Int()
		case 11: // body
			in.text = http.Text()
		case 12: // raw_body
			in.Body = http.Bytes()
		case 13: // header_map
			in.Headers = appendHeaderMap(in.Headers, http.Message())
		}
	}
}

func appendHeaderMap(fields []header.Field, lines grpcwire.Reader) []header.Field {
	for lines.Next() {
		if lines.Number == 1 {
			fields = append(fields, readHeaderValue(lines.Message()))
		}
	}
	return fields
}

func readHeaderValue(line grpcwire.Reader) header.Field {
	var name, value, raw string
	for line.Next() {
		switch line.Number {
		case 1:
			name = line.Text()
		case 2:
			value = line.Text()
		case 3:
			raw = line.Raw()
		}
	}
	return header.Field{Name: name, Value: cmp.Or(raw, value)}
}

func encodeAllow(decision *engine.Decision) grpcwire.Writer {
	out := grpcwire.NewWriter()
	out.Close(out.Open(1)) // status, which is OK when empty
	ok := out.Open(3)      // ok_response
	for _, field := range decision.Edits.Set {
		if !utf8.ValidString(field.Value) {
			continue // see authzHeaders
		}
		option := out.Open(2) // headers
		line := out.Open(1)
		out.Text(1, field.Name)
		out.Text(2, field.Value)
		out.Close(line)
		if out.Int(3, int32(corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD)); field.Value == "" {
			out.Int(4, 1) // keep_empty_value
		}
		out.Close(option)
	}
	for _, name := range decision.Edits.Remove {
		out.Present(5, name) // headers_to_remove
	}
	out.Close(ok)
	metadata := out.Open(4) // dynamic_metadata
	encodeRouting(&out, decision)
	out.Close(metadata)
	return out
}

// encodeRouting writes the fields of the Struct that routingMetadata returns.
func encodeRouting(out *grpcwire.Writer, decision *engine.Decision) {
	for key, value := range routingFields(decision) {
		encodeString(out, key, value)
	}
	if params := decision.Common.Params; decision.Mismatch == nil && len(params) > 0 {
		encodeStruct(out, "params", func() {
			for _, param := range params {
				encodeString(out, param.Name, param.Value)
			}
		})
	}
}

func encodeString(out *grpcwire.Writer, key, text string) {
	encodeMember(out, key, func() { out.Present(3, text) })
}

func encodeStruct(out *grpcwire.Writer, key string, members func()) {
	encodeMember(out, key, func() {
		nested := out.Open(5)
		members()
		out.Close(nested)
	})
}

func encodeMember(out *grpcwire.Writer, key string, kind func()) {
	entry := out.Open(1)
	out.Present(1, key)
	value := out.Open(2)
	kind()
	out.Close(value)
	out.Close(entry)
}
