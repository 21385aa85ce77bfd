package envoy

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

// eachRoutingField visits the fields that have one reading, or a refusal's reason. For a
// batch those are the fields that are true of every member.
func eachRoutingField(decision *engine.Decision, visit func(key, value string)) {
	if decision.Mismatch != nil {
		visit("reason", decision.Mismatch.Reason.String())
		return
	}
	if decision.Shadowed != nil {
		visit("shadowed", decision.Shadowed.Reason.String())
	}
	if decision.Version != "" {
		visit("protocol_version", decision.Version)
	}
	common := &decision.Common
	if common.Method != "" {
		visit("method", common.Method)
	}
	if common.HasName {
		visit("name", common.Name)
	}
	if common.ID != "" {
		visit("id", common.ID)
	}
}

// RoutingMetadata holds the routing fields and, in a pass, the mirrored arguments.
func RoutingMetadata(decision *engine.Decision) *structpb.Struct {
	fields := make(map[string]*structpb.Value)
	eachRoutingField(decision, func(key, value string) { fields[key] = structpb.NewStringValue(value) })
	if mirrored := decision.Common.Params; decision.Mismatch == nil && len(mirrored) > 0 {
		params := make(map[string]*structpb.Value, len(mirrored))
		for _, param := range mirrored {
			params[param.Name] = structpb.NewStringValue(param.Value)
		}
		fields["params"] = structpb.NewStructValue(&structpb.Struct{Fields: params})
	}
	return &structpb.Struct{Fields: fields}
}

// EncodeRouting writes the fields of the Struct that RoutingMetadata returns.
func EncodeRouting(out *grpcwire.Writer, decision *engine.Decision) {
	eachRoutingField(decision, func(key, value string) { encodeString(out, key, value) })
	if params := decision.Common.Params; decision.Mismatch == nil && len(params) > 0 {
		EncodeStruct(out, "params", func() {
			for _, param := range params {
				encodeString(out, param.Name, param.Value)
			}
		})
	}
}

func encodeString(out *grpcwire.Writer, key, text string) {
	encodeMember(out, key, func() { out.Present(3, text) })
}

// EncodeStruct writes a member of a Struct that is itself a Struct.
func EncodeStruct(out *grpcwire.Writer, key string, members func()) {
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
