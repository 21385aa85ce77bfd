package envoy

import (
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
	"github.com/mcpverdict/mcpverdict/service/tests/twins"
	"github.com/mcpverdict/mcpverdict/tests/cases"
)

func adminMetadata() *corev3.Metadata {
	payload, _ := structpb.NewStruct(map[string]any{"claims": map[string]any{"role": "admin"}})
	return &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{jwtNamespace: payload}}
}

func rawHeaders(c cases.Request) *corev3.HeaderMap {
	lines := &corev3.HeaderMap{}
	for _, line := range c.Headers {
		lines.Headers = append(lines.Headers, &corev3.HeaderValue{Key: line[0], RawValue: []byte(line[1])})
	}
	return lines
}

func FuzzCheckWire(f *testing.F) {
	for i, c := range twins.Requests(f) {
		http := &authv3.AttributeContext_HttpRequest{Method: c.HTTPMethod, Path: "/mcp", Size: int64(len(c.Body)), RawBody: c.Body, HeaderMap: rawHeaders(c)}
		attributes := &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Http: http}}
		twins.Add(f, &authv3.CheckRequest{Attributes: attributes})
		http.HeaderMap, http.RawBody, http.Body, http.Headers = nil, nil, string(c.Body), map[string]string{}
		for _, line := range c.Headers {
			http.Headers[line[0]] = line[1]
		}
		attributes.MetadataContext, attributes.ContextExtensions = adminMetadata(), map[string]string{profileExtension: twins.Profile(i)}
		twins.Add(f, &authv3.CheckRequest{Attributes: attributes})
	}
	door := &Authorization{Engine: twins.Engine(f)}
	f.Fuzz(func(t *testing.T, encoded []byte) { twins.Compare(t, encoded, door.CheckWire, door.Check) })
}

func FuzzProcMessage(f *testing.F) {
	for _, c := range twins.Requests(f)[:8] {
		headers, body := &extprocv3.HttpHeaders{Headers: rawHeaders(c), EndOfStream: true}, &extprocv3.HttpBody{Body: c.Body, EndOfStream: true}
		for _, message := range []*extprocv3.ProcessingRequest{
			{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers}, MetadataContext: adminMetadata()},
			{Request: &extprocv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: headers}},
			{Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: body}},
			{Request: &extprocv3.ProcessingRequest_ResponseBody{ResponseBody: body}},
			{Request: &extprocv3.ProcessingRequest_RequestTrailers{RequestTrailers: &extprocv3.HttpTrailers{Trailers: rawHeaders(c)}}},
			{Request: &extprocv3.ProcessingRequest_ResponseTrailers{ResponseTrailers: &extprocv3.HttpTrailers{}}},
			{ProtocolConfig: &extprocv3.ProtocolConfiguration{RequestBodyMode: buffered, ResponseBodyMode: duplex}},
		} {
			twins.Add(f, message)
		}
	}
	sameClaims := cmp.Transformer("read", func(claims policy.Claims) (read *structpb.Struct) {
		if claims != nil {
			read, _ = claims()
		}
		return read
	})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		quick, taken := readProcMessage(encoded)
		plain, err := decodeProcMessage(encoded)
		if !taken || err != nil {
			return
		}
		if plain.modes != nil {
			plain.modes = &extprocv3.ProtocolConfiguration{RequestBodyMode: plain.modes.RequestBodyMode, ResponseBodyMode: plain.modes.ResponseBodyMode}
		}
		if diff := cmp.Diff(plain, quick, cmp.AllowUnexported(plain), cmpopts.EquateEmpty(), protocmp.Transform(), sameClaims); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzDuplexChunk(f *testing.F) {
	for _, size := range []int{0, 1, 117, 120, 123, 128, 1 << 14} {
		f.Add(make([]byte, size), size%2 == 0)
	}
	f.Fuzz(func(t *testing.T, body []byte, last bool) {
		plain := &extprocv3.CommonResponse{BodyMutation: &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_StreamedResponse{
			StreamedResponse: &extprocv3.StreamedBodyResponse{Body: body, EndOfStream: last},
		}}}
		for direction, want := range map[grpcwire.Number]proto.Message{toServer: requestBodyReply(plain), toClient: responseBodyReply(plain)} {
			got := &extprocv3.ProcessingResponse{}
			if sent, _ := proto.Marshal(duplexChunk(direction, body, last)); proto.Unmarshal(sent, got) != nil || !proto.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
