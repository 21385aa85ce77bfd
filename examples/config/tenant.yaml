# Every tool call must name the caller's own tenant. Resources and prompts have no
# tenant argument, so they are closed. Lists and tasks pass: the server must keep
# those apart itself. docs/policy.md says where claims come from.
profiles:
  default:
    # A server drops an argument that its tool does not take. With the catalog, such
    # a decoy is refused. Put your own server's tools/list answer here, or give its url.
    tools: {file: tools.json}
    rules:
      # Name only tools that the tenant argument confines. A catalog cannot tell that
      # of a tool that takes any argument, or that has a second one such as org.
      - name: tenant-tools
        allow: method == "tools/call" && name in ["lookup", "search", "purge"]
        message: Only tools that take a tenant may be used.
      - name: housekeeping
        allow: housekeeping
      # If the argument or the claim is absent, the rule errs, and that refuses too.
      - name: own-tenant
        deny: method == "tools/call" && arguments.tenant != claims.tenant
        message: The tenant argument must be your own tenant.
