"""An MCP server on stdio, of the previous revision. It starts at once, since it has no SDK."""

import json
import os
import sys

ABOUT = {"name": "about", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "test", "version": "1"},
    },
    "tools/list": {"tools": [ABOUT]},
    "tools/call": {
        "content": [],
        "structuredContent": {"pid": os.getpid(), "environment": dict(os.environ)},
    },
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = RESULTS.get(request["method"])
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            answer = {"result": result} if result else unknown
            sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer) + "\n")
            sys.stdout.flush()
