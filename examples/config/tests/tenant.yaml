config: ../tenant.yaml
callers:
  acme: {claims: {tenant: acme}}
  globex: {claims: {tenant: globex}}
  anonymous: {}
tests:
  - name: a tenant reaches only its own records
    call: {method: tools/call, name: lookup, arguments: {tenant: acme, id: "7"}}
    allowed: [acme]
  - name: a call must name a tenant
    call: {method: tools/call, name: search, arguments: {query: invoices}}
    allowed: []
  - name: a decoy tenant opens no other tool
    call: {method: tools/call, name: report, arguments: {tenant: acme, org: globex}}
    allowed: []
  - name: a tool stays listed when its arguments decide
    sees: {acme: [lookup, search, purge]}
