version: v2
clean: true
plugins:
  # package.json pins the plugin's version.
  - local: clients/typescript/node_modules/.bin/protoc-gen-ts_proto
    out: clients/typescript/src/generated
    strategy: all
    opt:
      - outputServices=grpc-js
      - env=node
      - esModuleInterop=true
      - importSuffix=.js
      - stringEnums=true
      - removeEnumPrefix=true
      - outputJsonMethods=false
      - outputPartialMethods=false
      - annotateFilesWithVersion=false
