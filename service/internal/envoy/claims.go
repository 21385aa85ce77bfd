package envoy

import (
	"errors"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

const jwtNamespace = "envoy.filters.http.jwt_authn"

// payloadKeys are the usual values of jwt_authn's payload_in_metadata; Istio's is payload.
var payloadKeys = [...]string{"claims", "payload", "jwt_payload"}

// Claims finds the payload of the token that jwt_authn verified. The filter files
// it under a key of the operator's choice, beside whatever else it was told to keep.
func Claims(metadata *corev3.Metadata) policy.Claims {
	entries := metadata.GetFilterMetadata()[jwtNamespace].GetFields()
	if len(entries) == 0 {
		return nil
	}
	return func() (*structpb.Struct, error) {
		for _, key := range payloadKeys {
			if entry, found := entries[key]; found {
				return entry.GetStructValue(), nil
			}
		}
		for _, entry := range entries {
			if len(entries) == 1 {
				return entry.GetStructValue(), nil
			}
		}
		return nil, errors.New("jwt_authn's metadata has several entries; set its payload_in_metadata to claims")
	}
}

// EncodedClaims is Claims for metadata that is decoded only if a rule or a record asks.
func EncodedClaims(encoded []byte) policy.Claims {
	if len(encoded) == 0 {
		return nil
	}
	decode := func() (*structpb.Struct, error) {
		var metadata corev3.Metadata
		if grpcwire.Decode(encoded, &metadata) != nil {
			return nil, errors.New("the gateway's metadata cannot be decoded")
		}
		if claims := Claims(&metadata); claims != nil {
			return claims()
		}
		return nil, nil
	}
	return policy.Claims(decode).Once()
}
