package envoy

import (
	"iter"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// fieldsFrom keeps repeated lines apart. Envoy fills raw_value; agentgateway puts
// pseudo-headers in value.
func fieldsFrom(headers *corev3.HeaderMap) []header.Field {
	fields := make([]header.Field, len(headers.GetHeaders()))
	for i, line := range headers.GetHeaders() {
		fields[i] = header.Field{Name: line.GetKey(), Value: line.GetValue()}
		if raw := line.GetRawValue(); len(raw) > 0 {
			fields[i].Value = string(raw)
		}
	}
	return fields
}

// pseudo returns the value of a pseudo-header, such as :method.
func pseudo(fields []header.Field, name string) string {
	for _, field := range fields {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}

// overwrite replaces every line of a header.
func overwrite(line *corev3.HeaderValue) *corev3.HeaderValueOption {
	return &corev3.HeaderValueOption{
		Header:         line,
		AppendAction:   corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		KeepEmptyValue: len(line.GetValue())+len(line.GetRawValue()) == 0,
	}
}

// routingFields yields the fields that have one reading, or a refusal's reason. For a
// batch those are the fields that are true of every member.
func routingFields(decision *engine.Decision) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if decision.Mismatch != nil {
			yield("reason", decision.Mismatch.Reason.String())
			return
		}
		common := &decision.Common
		_ = (decision.Shadowed == nil || yield("shadowed", decision.Shadowed.Reason.String())) &&
			(decision.Version == "" || yield("protocol_version", decision.Version)) &&
			(common.Method == "" || yield("method", common.Method)) &&
			(!common.HasName || yield("name", common.Name)) &&
			(common.ID == "" || yield("id", common.ID))
	}
}

// routingMetadata holds the routing fields and, in a pass, the mirrored arguments.
func routingMetadata(decision *engine.Decision) *structpb.Struct {
	fields := make(map[string]*structpb.Value)
	for key, value := range routingFields(decision) {
		fields[key] = structpb.NewStringValue(value)
	}
	if mirrored := decision.Common.Params; decision.Mismatch == nil && len(mirrored) > 0 {
		params := make(map[string]*structpb.Value, len(mirrored))
		for _, param := range mirrored {
			params[param.Name] = structpb.NewStringValue(param.Value)
		}
		fields["params"] = structpb.NewStructValue(&structpb.Struct{Fields: params})
	}
	return &structpb.Struct{Fields: fields}
}
