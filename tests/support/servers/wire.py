"""A bare MCP server over stdio, for test servers that must start fast and may misbehave."""

import itertools
import json
import os
import queue
import sys
import threading

_printing = threading.Lock()
_replies = {}
_numbers = itertools.count(1)
cancelled = set()
client = {}


class Fault(Exception):
    """Answered as a JSON-RPC error."""


def emit(line):
    with _printing:
        print(line, flush=True)


def send(**message):
    emit(json.dumps({"jsonrpc": "2.0", **message}))


def notify(method, **params):
    send(method=f"notifications/{method}", params=params)


def ask(method, params):
    number = f"question-{next(_numbers)}"
    _replies[number] = queue.Queue()
    send(id=number, method=method, params=params)
    reply = _replies[number].get()
    return reply.get("result", reply.get("error"))


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


def serve(handlers, capabilities, *, handshake=True):
    """Each request has a thread, in which its method's handler gets the params, with the request's id as `id`."""

    def initialize(params):
        client.update(params)
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": capabilities,
            "serverInfo": {"name": "test", "version": "1"},
            "instructions": os.environ.get("INSTRUCTIONS"),
        }

    def discover(_params):
        return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}

    def answer(request):
        try:
            if request["method"] not in handlers:
                raise Fault(-32601, "Method not found", None)
            result = handlers[request["method"]]({**request.get("params", {}), "id": request["id"]})
        except Fault as fault:
            send(id=request["id"], error=dict(zip(("code", "message", "data"), fault.args, strict=True)))
        else:
            required = {} if handshake else {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            send(id=request["id"], result=required | result)

    handlers = handlers | ({"initialize": initialize} if handshake else {"server/discover": discover})
    for message in map(json.loads, sys.stdin):
        if "method" not in message:
            _replies[message["id"]].put(message)
        elif message["method"] == "notifications/cancelled":
            cancelled.add(message["params"]["requestId"])
        elif "id" in message:
            threading.Thread(target=answer, args=[message], daemon=True).start()
