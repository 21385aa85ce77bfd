"""The protoc of grpcio-tools, without the include path that its own entry point adds and buf cannot use."""

import sys

from grpc_tools import protoc

sys.exit(protoc.main(sys.argv))
