version: v2
plugins:
  - local: .tools/bin/protoc-gen-go
    out: .
    opt: module=github.com/mcpverdict/mcpverdict
  - local: .tools/bin/protoc-gen-go-grpc
    out: .
    opt: module=github.com/mcpverdict/mcpverdict
