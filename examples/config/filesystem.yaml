# Confines @modelcontextprotocol/server-filesystem to /srv/data. The server's own list
# of directories does not: a client replaces that list with its roots.
#
# A rule cannot see symbolic links, so keep none in /srv/data that lead out of it.
profiles:
  default:
    rules:
      # A new tool stays closed until you list it here. If its paths are not in the
      # argument "path", add them to the last rule too.
      - name: known-tools
        allow: |
          method == "tools/call" && name in [
            "read_file", "read_text_file", "read_media_file", "read_multiple_files",
            "list_directory", "list_directory_with_sizes", "directory_tree",
            "search_files", "get_file_info", "list_allowed_directories",
            "write_file", "edit_file", "create_directory", "move_file"
          ]
        message: Only the filesystem tools may be used.
      - name: housekeeping
        allow: housekeeping
      - name: inside-the-directory
        deny: |
          method == "tools/call" && !(
            name == "list_allowed_directories" ? [] :
            name == "read_multiple_files" ? arguments.paths :
            name == "move_file" ? [arguments.source, arguments.destination] :
            [arguments.path]
          ).all(p, p.under("/srv/data"))
        message: Give an absolute path inside /srv/data.
