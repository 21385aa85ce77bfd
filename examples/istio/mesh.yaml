# Part of Istio's mesh config: merge it into meshConfig. See docs/gateways.md.
extensionProviders:
  - name: mcpverdict
    envoyExtAuthzGrpc:
      # This Service must have a cluster IP. With a headless one, every call gets 503.
      service: mcpverdict-mesh.default.svc.cluster.local
      port: 50051
      timeout: 10s
      failOpen: false
      statusOnError: "503"
      includeRequestBodyInCheck:
        # One byte over mcpverdict's limit. A larger body gets Envoy's plain-text 413.
        maxRequestBytes: 16777217
        # When true, the sidecar keeps its own buffer limit, and refuses bodies over 1 MiB.
        allowPartialMessage: false
        packAsBytes: true
