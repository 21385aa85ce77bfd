# agentgateway on port 10000 in front of an MCP server on 127.0.0.1:8080, with
# mcpverdict on 127.0.0.1:50051 judging every request and guarding every
# response. See docs/gateways.md.
#
#   mcpverdict serve
#   agentgateway -f examples/agentgateway/config.yaml
binds:
  - port: 10000
    listeners:
      - routes:
          - policies:
              extProc:
                host: 127.0.0.1:50051
                failureMode: failClosed
                processingOptions:
                  requestHeaderMode: send
                  requestBodyMode: fullDuplexStreamed
                  requestTrailerMode: send
                  responseHeaderMode: send
                  responseBodyMode: fullDuplexStreamed
                  responseTrailerMode: send
                metadataContext:
                  # These become gRPC metadata. Each value is CEL, hence the inner quotes.
                  agentgateway.dev.grpc_initial_metadata:
                    x-mcpverdict-profile: '"default"'
            backends:
              - host: 127.0.0.1:8080
