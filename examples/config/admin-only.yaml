# Only a caller whose verified claims have the role "admin" may call purge.
profiles:
  default:
    rules:
      - name: purge-needs-admin
        deny: method == "tools/call" && name == "purge" && !("admin" in claims.?roles.orValue([]))
        message: Only an admin may purge.
