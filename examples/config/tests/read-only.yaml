config: ../read-only.yaml
callers:
  writer: {claims: {roles: [writer]}}
  reader: {claims: {roles: []}}
tests:
  - name: everyone searches
    call: {method: tools/call, name: search, arguments: {query: invoices}}
    allowed: [writer, reader]
  - name: only a writer purges
    call: {method: tools/call, name: purge}
    allowed: [writer]
  - name: a reader sees only what it may call
    sees:
      reader: [lookup, search, report]
      writer: [lookup, search, report, purge]
