"""An MCP server of notes that keeps every text that a note has had: upstream.py FOLDER PID_FILE

It answers in order, so once it has answered a read, no earlier write is still to come.
"""

import fcntl
import json
import os
import sys
from pathlib import Path

NOTHING = 0
NAME = {"name": {"type": "string"}}
SCHEMAS = {"get": NAME, "put": NAME | {"text": {"type": "string"}}, "remove": NAME}


def history(folder, name):
    path = folder / f"{name}.note"
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def write(folder, name, value):
    # No line straddles two blocks, so a full disk takes all of one or none.
    with (folder / f"{name}.note").open("a") as note:
        note.write(f"{value:15}\n")


def call(folder, tool, name, text=NOTHING):
    if tool == "get":
        [value] = history(folder, name)[-1:] or [NOTHING]
        return (json.dumps({"text": str(value)}), False) if value else (f"No such note: {name}", True)
    try:
        write(folder, name, int(text))
    except OSError as error:
        return error.strerror, True
    return "Saved.", False


def answer(folder, method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        schemas = {name: {"type": "object", "properties": of, "required": ["name"]} for name, of in SCHEMAS.items()}
        return {"result": {"tools": [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]}}
    if method == "tools/call":
        text, is_error = call(folder, params["name"], **params["arguments"])
        return {"result": {"content": [{"type": "text", "text": text}], "isError": is_error}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def serve(folder, pid_file):
    with pid_file.open("a") as noted:
        noted.truncate(0)
        print(os.getpid(), file=noted, flush=True)
        fcntl.flock(noted, fcntl.LOCK_EX)
        for request in map(json.loads, sys.stdin):
            if "id" in request:
                reply = answer(folder, request["method"], request.get("params"))
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))
