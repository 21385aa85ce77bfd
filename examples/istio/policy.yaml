# Sends every request for the MCP server to the provider in mesh.yaml.
#
#   kubectl apply -f examples/istio/policy.yaml
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: mcpverdict
spec:
  selector:
    matchLabels: {app: mcp-server}
  action: CUSTOM
  provider: {name: mcpverdict}
  rules:
    # An empty rule matches everything. OAuth discovery needs no exemption.
    - {}
