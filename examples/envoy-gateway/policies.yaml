# Envoy Gateway's policies for an HTTPRoute named mcp. See docs/gateways.md.
#
#   kubectl apply -f examples/envoy-gateway/policies.yaml
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata:
  name: mcpverdict
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: mcp}
  extProc:
    - backendRefs:
        - {name: mcpverdict, port: 50051}
      backendSettings:
        # Each exchange holds one gRPC stream until its response ends; the default is 1,024.
        circuitBreaker: {maxParallelRequests: 65536, maxPendingRequests: 65536}
      failOpen: false
      statusOnError: 503
      # For messages with no body. The default 200 ms is too short under load.
      messageTimeout: 10s
      processingMode:
        request: {body: FullDuplexStreamed}
        response: {body: FullDuplexStreamed}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  name: mcp
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: mcp}
  # Each open SSE stream holds one connection and one request; the default is 1,024.
  circuitBreaker: {maxConnections: 65536, maxParallelRequests: 65536}
  timeout:
    http:
      # The default would cut every SSE stream after 15 seconds.
      requestTimeout: 0s
      streamIdleTimeout: 3600s
