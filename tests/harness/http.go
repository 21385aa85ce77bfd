package harness

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	mcpverdict "github.com/mcpverdict/mcpverdict/clients/go"
	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// Request is an HTTP/1.1 request that is sent as written, where net/http would
// tidy its path and headers.
type Request struct {
	// Method and Path default to POST and /mcp.
	Method, Path string
	// Host defaults to the address that the request is sent to.
	Host string
	// Headers are whole lines, such as "Mcp-Name: purge". Host and the framing
	// header are added.
	Headers []string
	Body    string
	// Chunked sends the body without a Content-Length.
	Chunked bool
}

// Response is an HTTP response that has been read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Reply returns the response in the contract's form.
func (r Response) Reply() *pb.HttpReply {
	return &pb.HttpReply{Status: uint32(r.Status), Headers: mcpverdict.Lines(r.Header), Body: []byte(r.Body)}
}

// Send writes request to a new connection and reads the response.
func Send(t testing.TB, address string, request Request) Response {
	t.Helper()
	response := Open(t, address, request)
	defer response.Close()
	return Response{Status: response.StatusCode, Header: response.Header, Body: readAll(t, response.Body)}
}

// Stream is a response whose body is still to be read.
type Stream struct {
	*http.Response
	connection net.Conn
}

// Close hangs up, as a client that cancels does.
func (s Stream) Close() { s.connection.Close() }

// Open writes request to a new connection and reads the response's headers.
func Open(t testing.TB, address string, request Request) Stream {
	t.Helper()
	connection := Dial(t, address)
	// A refusal may arrive, and close the connection, before the body has left.
	go func() { _, _ = io.WriteString(connection, request.Wire(address)) }()
	response, err := http.ReadResponse(bufio.NewReader(connection), &http.Request{Method: request.Method}) //nolint:bodyclose // The connection is closed instead.
	if err != nil {
		t.Fatalf("reading the response: %v", err)
	}
	return Stream{response, connection}
}

// Dial returns a connection that gives up after Patience, and is closed when the test ends.
func Dial(t testing.TB, address string) net.Conn {
	t.Helper()
	connection, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	if err := connection.SetDeadline(time.Now().Add(Patience)); err != nil {
		t.Fatal(err)
	}
	return connection
}

// Wire returns the bytes of the request.
func (r Request) Wire(host string) string {
	lines := append([]string{
		cmp.Or(r.Method, http.MethodPost) + " " + cmp.Or(r.Path, "/mcp") + " HTTP/1.1",
		"Host: " + cmp.Or(r.Host, host),
	}, r.Headers...)
	body := r.Body
	switch {
	case body == "":
	case r.Chunked:
		lines = append(lines, "Transfer-Encoding: chunked")
		body = fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	default:
		lines = append(lines, fmt.Sprint("Content-Length: ", len(body)))
	}
	return strings.Join(lines, "\r\n") + "\r\n\r\n" + body
}

// Get fetches url.
func Get(t testing.TB, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, readAll(t, response.Body)
}

func readAll(t testing.TB, reader io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatalf("reading the response body: %v", err)
	}
	return string(data)
}
