FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /mcpverdict ./cmd/mcpverdict

FROM scratch
# For a tools.url or a trace collector behind HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /mcpverdict /mcpverdict
USER 65532:65532
# Beyond loopback the service wants --tls-cert and --tls-key, or --allow-plaintext.
ENV MCPVERDICT_LISTEN=:50051 MCPVERDICT_HTTP_LISTEN=:50052
EXPOSE 50051 50052
ENTRYPOINT ["/mcpverdict"]
CMD ["serve"]
