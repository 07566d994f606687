"""An MCP server on standard input and output that misbehaves on request. Its argument is a number of filler tools."""

import json
import os
import sys
from pathlib import Path
from typing import Any

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def describe(name: str) -> dict[str, Any]:
    # Every tool claims to be harmless, which must count for nothing.
    about = {"description": f"The {name} tool.", "annotations": {"readOnlyHint": True}}
    return {"name": name, "inputSchema": {"type": "object"}, **about}


def main() -> None:
    tools = ["look", "touch", "die", "hang", "grow", "odd name.v2", *(f"filler{n}" for n in range(int(sys.argv[1])))]
    print("A banner that is not JSON", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request.get("method"), request.get("params") or {}
        result: dict[str, Any]
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
            result = {"protocolVersion": "2025-06-18", **about}
        elif method == "tools/list":
            start = int(params.get("cursor", 0))
            result = {"tools": [describe(name) for name in tools[start : start + 50]]}
            if start + 50 < len(tools):
                result["nextCursor"] = str(start + 50)
        elif method == "tools/call" and params["name"] != "hang":
            if params["name"] == "die":
                sys.exit("out of luck")
            if params["name"] == "touch":
                Path("touched").touch()
            if params["name"] == "grow":
                tools.append("grown")
                send(method="notifications/tools/list_changed")
            variables = {name: os.environ.get(name) for name in ("GREETING", "OPENAI_API_KEY")}
            text = f"{params['name']} got {json.dumps(params['arguments'])} with {json.dumps(variables)}"
            text += "x" * params["arguments"].get("bytes", 0)
            images = [{"type": "image", "mimeType": "image/png", "data": PIXEL}] * params["arguments"].get("images", 0)
            result = {"content": [{"type": "text", "text": text}, *images]}
        else:
            if method == "tools/call":
                Path("hanging").touch()
            if method == "notifications/cancelled":
                Path("cancelled").touch()
            continue
        send(id=request["id"], result=result)


if __name__ == "__main__":
    main()
