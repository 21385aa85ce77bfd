# Readers see and call only read-only tools, by the hints in the catalog. Writers get every tool.
profiles:
  default:
    tools: {file: tools.json}
    rules:
      - name: readers-only-read
        deny: '!tool.read_only && !("writer" in claims.?roles.orValue([]))'
        message: Only a writer may use this tool.
