profiles:
  staff:
    rules:
      - name: admins-only
        allow: '"admin" in claims.roles'
