"""An MCP server without the SDK, which says just what a test wants. Its argument is a JSON object."""

import json
import sys

SCRIPT = json.loads(sys.argv[1])


def answer(method, params):
    if method == "initialize":
        capabilities = {"tools": {}} if "pages" in SCRIPT else {}
        about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "raw", "version": "1"}}
        return {
            "result": about | {"capabilities": capabilities, "instructions": SCRIPT.get("instructions", "")}
        }
    if method == "tools/list" and "pages" in SCRIPT:
        page = SCRIPT["pages"].get(params.get("cursor", "first"))
        return {"result": page} if page else {"error": {"code": -32602, "message": "Invalid cursor"}}
    if method == "tools/call":
        arguments = params["arguments"]
        for notification in arguments.get("notify", ()):
            print(json.dumps({"jsonrpc": "2.0"} | notification), flush=True)
        return arguments.get("reply") or {"result": {"content": [], "structuredContent": arguments}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
