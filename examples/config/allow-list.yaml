# Only the listed tools may be called. Resources and prompts are closed.
profiles:
  default:
    rules:
      - name: listed-tools
        allow: method == "tools/call" && name in ["lookup", "search"]
        message: This call is not on the allow-list.
      # Once there is an allow rule, everything needs one. The empty method is a GET,
      # a DELETE, or a legacy client's answer to the server.
      - name: protocol
        allow: |
          method in ["", "initialize", "server/discover", "ping", "tools/list", "subscriptions/listen"]
            || method.startsWith("notifications/")
