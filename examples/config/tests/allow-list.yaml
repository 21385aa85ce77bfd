config: ../allow-list.yaml
# The profile has no catalog, so this says what the server lists.
tools: ../tools.json
callers:
  anyone: {}
tests:
  - name: a listed tool passes
    call: {method: tools/call, name: lookup}
    allowed: [anyone]
  - name: another tool does not
    call: {method: tools/call, name: purge}
    allowed: []
  - name: the handshake passes
    call: {method: initialize}
    allowed: [anyone]
  - name: resources are closed
    call: {method: resources/read, name: "file:///notes.txt"}
    allowed: []
  - name: so are subscriptions to them
    call: {method: subscriptions/listen, name: "file:///notes.txt"}
    allowed: []
  - name: only the listed tools are shown
    sees: {anyone: [lookup, search]}
