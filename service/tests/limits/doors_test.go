package limits

import (
	"cmp"
	"net/http"
	"slices"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const ping = `{"jsonrpc":"2.0","id":7,"method":"ping"}`

// post is a request whose header lines are all the same.
type post struct {
	body        string
	lines       int
	name, value string
	claims      *structpb.Struct
	// unusual repeats a field of the gRPC message, which has it decoded in full.
	unusual bool
}

// answer has the status 200 for a pass.
type answer struct {
	status int
	body   string
}

func (a answer) want(t *testing.T, status int, parts ...string) {
	t.Helper()
	if a.status != status {
		t.Errorf("got %d and %.500q, want %d", a.status, a.body, status)
	}
	wantText(t, a.body, parts...)
}

type door struct {
	name string
	send func(service, post) answer
}

var (
	grpcDoors = []door{{"validate", service.validate}, {"ext_authz", service.authorize}, {"ext_proc", service.process}}
	allDoors  = append(slices.Clone(grpcDoors), door{"forward_auth", service.forwardAuth})
)

// each gives every door a process of its own.
func each(t *testing.T, doors []door, capInMebibytes int, test func(t *testing.T, send func(post) answer), flags ...string) {
	t.Helper()
	for _, d := range doors {
		t.Run(d.name, func(t *testing.T) {
			s := serve(t, capInMebibytes, flags...)
			test(t, func(p post) answer { return d.send(s, p) })
		})
	}
}

func (s service) validate(p post) answer {
	in := &pb.ValidateRequest{Body: []byte(p.body), Claims: p.claims, Headers: slices.Repeat([]*pb.Header{{Name: p.name, Value: []byte(p.value)}}, p.lines)}
	if p.unusual {
		in.ProtoReflect().SetUnknown([]byte{6<<3 | 2, 0, 6<<3 | 2, 0}) // claims
	}
	out, err := pb.NewValidationServiceClient(s.connection).Validate(s.context(), in)
	if s.must(err); out.GetVerdict() != nil {
		return answer{status: http.StatusOK}
	}
	reply := out.GetMismatch().GetReply()
	return answer{int(reply.GetStatus()), string(reply.GetBody())}
}

func (p post) headerMap() *corev3.HeaderMap {
	return &corev3.HeaderMap{Headers: slices.Repeat([]*corev3.HeaderValue{{Key: p.name, RawValue: []byte(p.value)}}, p.lines)}
}

func (p post) metadata() *corev3.Metadata {
	return &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{"envoy.filters.http.jwt_authn": p.claims}}
}

func (s service) authorize(p post) answer {
	attributes := &authv3.AttributeContext{MetadataContext: p.metadata(), Request: &authv3.AttributeContext_Request{
		Http: &authv3.AttributeContext_HttpRequest{HeaderMap: p.headerMap(), RawBody: []byte(p.body)},
	}}
	if p.unusual {
		attributes.ProtoReflect().SetUnknown([]byte{11<<3 | 2, 0}) // metadata_context
	}
	out, err := authv3.NewAuthorizationClient(s.connection).Check(s.context(), &authv3.CheckRequest{Attributes: attributes})
	if s.must(err); out.GetOkResponse() != nil {
		return answer{status: http.StatusOK}
	}
	return answer{int(out.GetDeniedResponse().GetStatus().GetCode()), out.GetDeniedResponse().GetBody()}
}

// processing is an ext_proc call that has had its request's headers.
type processing struct {
	service
	stream extprocv3.ExternalProcessor_ProcessClient
}

func (s service) beginProcess(p post) processing {
	stream, err := extprocv3.NewExternalProcessorClient(s.connection).Process(s.context())
	s.must(err)
	const duplex = filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
	first := &extprocv3.ProcessingRequest{
		ProtocolConfig:  &extprocv3.ProtocolConfiguration{RequestBodyMode: duplex, ResponseBodyMode: duplex},
		Request:         &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: &extprocv3.HttpHeaders{Headers: p.headerMap()}},
		MetadataContext: p.metadata(),
	}
	if p.unusual {
		first.ProtoReflect().SetUnknown([]byte{11<<3 | 2, 0}) // protocol_config
	}
	_ = stream.Send(first) // Recv says why it failed.
	return processing{s, stream}
}

func (p processing) finish(body string, ends bool) answer {
	for err := error(nil); err == nil && body != ""; { // Recv says why a Send failed.
		chunk := body[:min(len(body), 256<<10)]
		body = body[len(chunk):]
		err = p.stream.Send(&extprocv3.ProcessingRequest{Request: &extprocv3.ProcessingRequest_RequestBody{
			RequestBody: &extprocv3.HttpBody{Body: []byte(chunk), EndOfStream: ends && body == ""},
		}})
	}
	out, err := p.stream.Recv()
	if p.must(err); out.GetRequestHeaders() != nil {
		return answer{status: http.StatusOK}
	}
	return answer{int(out.GetImmediateResponse().GetStatus().GetCode()), string(out.GetImmediateResponse().GetBody())}
}

func (s service) process(p post) answer {
	call := s.beginProcess(p)
	got := call.finish(p.body, true)
	_ = call.stream.CloseSend() // never fails
	for err := error(nil); err == nil; {
		_, err = call.stream.Recv() // the body comes back
	}
	return got
}

func (p post) overHTTP() harness.Request {
	const hostAndFraming = 2
	line := cmp.Or(p.name, "a") + ":" + p.value
	lines := max(p.lines-hostAndFraming, min(p.lines, 1))
	return harness.Request{Path: "/v1/forward-auth", Headers: slices.Repeat([]string{line}, lines), Body: p.body}
}

func (s service) forwardAuth(p post) answer {
	response := harness.Send(s.t, s.HTTP, p.overHTTP())
	return answer{response.Status, response.Body}
}
