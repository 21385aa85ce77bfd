# Every tool call must name the caller's own tenant. If the argument or the claim is
# absent, the rule cannot be evaluated, and that refuses too.
profiles:
  default:
    rules:
      - name: own-tenant
        deny: method == "tools/call" && arguments.tenant != claims.tenant
        message: The tenant argument must be your own tenant.
