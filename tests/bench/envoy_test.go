package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/tests/harness"
	"github.com/mcpverdict/mcpverdict/tests/workload"
)

// The filters have the settings of the shipped examples.
const (
	ownFilter = `{name: envoy.filters.http.mcp, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.mcp.v3.Mcp,
  traffic_mode: REJECT_NO_MCP, attribute_source: VERIFY, reject_duplicate_keys: true}},`
	authzFilter = `{name: envoy.filters.http.ext_authz, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz,
  grpc_service: {envoy_grpc: {cluster_name: judge}, timeout: 10s}, encode_raw_headers: true, clear_route_cache: true,
  with_request_body: {max_request_bytes: 16777217, allow_partial_message: true, pack_as_bytes: true}}},`
	procFilter = `{name: envoy.filters.http.ext_proc, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor,
  grpc_service: {envoy_grpc: {cluster_name: judge}}, message_timeout: 10s, allow_content_length_header: true,
  metadata_options: {receiving_namespaces: {untyped: [envoy.filters.http.ext_proc]}},
  processing_mode: {request_body_mode: FULL_DUPLEX_STREAMED, request_trailer_mode: SEND, response_body_mode: FULL_DUPLEX_STREAMED, response_trailer_mode: SEND}}},`

	bootstrap = `{static_resources: {
  listeners: [{name: mcp, address: {socket_address: {address: 127.0.0.1, port_value: 0}}, filter_chains: [{filters: [{
    name: envoy.filters.network.http_connection_manager, typed_config: {
      "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager, stat_prefix: mcp,
      route_config: {virtual_hosts: [{name: mcp, domains: ["*"], routes: [{match: {prefix: /}, route: {cluster: server}}]}]},
      http_filters: [%s {name: envoy.filters.http.router, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}]}}]}]}],
  clusters: [{name: server, load_assignment: %s}, {name: judge, load_assignment: %s, http2_protocol_options: {}}]}}`
)

func assignment(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf(`{cluster_name: c, endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: %s, port_value: %s}}}}]}]}`, host, port)
}

// gateway is an Envoy, with a connection for each worker and the latencies of each round.
type gateway struct {
	name        string
	connections [inFlight]*bufio.ReadWriter
	p50, p99    sample
}

func (g *gateway) requestsASecond(b *testing.B, request, answer string) float64 {
	var latencies [inFlight][]float64
	begun := time.Now()
	made := load(b, func(worker int) error {
		sent, connection := time.Now(), g.connections[worker]
		_, _ = connection.WriteString(request) // an error shows in Flush
		if err := connection.Flush(); err != nil {
			return err
		}
		response, err := http.ReadResponse(connection.Reader, nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); string(body) != answer {
			return fmt.Errorf("%s: %w: %s %s", g.name, errRefused, response.Status, body)
		}
		latencies[worker] = append(latencies[worker], time.Since(sent).Seconds()*1000)
		return nil
	})
	elapsed, all := time.Since(begun), slices.Sorted(slices.Values(slices.Concat(latencies[:]...)))
	g.p50, g.p99 = append(g.p50, all[len(all)/2]), append(g.p99, all[len(all)*99/100])
	return made / elapsed.Seconds()
}

func BenchmarkEnvoy(b *testing.B) {
	answer := workload.Result("1042", "three open orders")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	var request strings.Builder
	fmt.Fprintf(&request, "POST /mcp HTTP/1.1\r\nhost: mcp.example\r\ncontent-length: %d\r\n", len(workload.Small()))
	for _, line := range workload.Headers {
		request.WriteString(line[0] + ": " + line[1] + "\r\n")
	}
	request.WriteString("\r\n" + string(workload.Small()))

	mine, floor := ours(b), peer(b, "floor")
	var gateways []*gateway
	var sides []func() float64
	for _, c := range [][3]string{
		{"no filter", "", floor.address},
		{"Envoy's MCP filter", ownFilter, floor.address},
		{"a do-nothing ext_authz", authzFilter, floor.address},
		{"our ext_authz", authzFilter, mine.address},
		{"our ext_proc", procFilter, mine.address},
	} {
		envoy := harness.RunEnvoy(b, fmt.Sprintf(bootstrap, c[1], assignment(listener.Addr().String()), assignment(c[2])))
		g := &gateway{name: c[0]}
		for i := range g.connections {
			connection := harness.Dial(b, envoy.Address)
			_ = connection.SetDeadline(time.Now().Add(10 * time.Minute))
			g.connections[i] = bufio.NewReadWriter(bufio.NewReader(connection), bufio.NewWriter(connection))
		}
		gateways, sides = append(gateways, g), append(sides, func() float64 { return g.requestsASecond(b, request.String(), answer) })
	}
	samples := alternate(sides...)
	for i, g := range gateways {
		fmt.Printf("%-62s %-26s %.0f a second, p50 %.1f ms, p99 %.1f ms\n", "throughput over do-nothing, "+g.name,
			samples[i].over(samples[2]), samples[i].median(), g.p50[1:].median(), g.p99[1:].median())
	}
}
