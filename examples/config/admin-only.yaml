# Only a caller whose verified claims have the role "admin" may call purge.
# docs/policy.md says where claims come from.
profiles:
  default:
    # The rule needs the catalog. A server may run purge under a second name that it
    # does not list, as FastMCP does, and a tool that the catalog lacks is refused.
    # Put your own server's tools/list answer here, or give its url.
    tools: {file: tools.json}
    rules:
      - name: purge-needs-admin
        deny: method == "tools/call" && name == "purge" && !("admin" in claims.?roles.orValue([]))
        message: Only an admin may purge.
