version: v2
plugins:
  - protoc_builtin: python
    protoc_path: &protoc [.tools/python-generate/bin/python, clients/python/protoc.py]
    out: clients/python/src
  - protoc_builtin: pyi
    protoc_path: *protoc
    out: clients/python/src
