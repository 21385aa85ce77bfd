"""Reads request bodies with Python's json. request_readers_test.go describes the output."""

import base64
import json
import sys

PATHS = json.loads(sys.argv[1])


def typed(value):
    if value is None:
        return ""
    if isinstance(value, str):
        # Go would turn an unpaired surrogate into U+FFFD, and hide a difference.
        return "s" + value.encode(errors="backslashreplace").decode()
    if isinstance(value, bool):
        return "v" + json.dumps(value)
    if isinstance(value, int | float) and abs(value) < 1e18 and value == int(value):
        return f"v{int(value)}"
    return "?"


def find(value, path):
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def read(body):
    try:
        parsed = json.loads(body)
    except ValueError:
        return None
    messages = parsed if isinstance(parsed, list) else [parsed]
    return [{name: typed(find(message, path)) for name, path in PATHS.items()} for message in messages]


for line in sys.stdin:
    print(json.dumps([read(base64.b64decode(body)) for body in json.loads(line)]), flush=True)
