# Only the listed tools may be called. Resources and prompts are closed: a client can
# list them, but cannot read, get, complete or subscribe to one.
profiles:
  default:
    rules:
      - name: listed-tools
        allow: method == "tools/call" && name in ["lookup", "search"]
        message: This call is not on the allow-list.
      # Once there is an allow rule, every request needs one. This one is for the
      # handshake, lists, the log level, notifications, GET streams and the like.
      - name: housekeeping
        allow: housekeeping
