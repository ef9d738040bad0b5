"""A server of notes, each a file in the working folder. A note's text can make the server misbehave."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import wire

NAME = {"name": {"type": "string"}}
SCHEMAS = {"get": NAME, "put": NAME | {"text": {"type": "string"}}, "remove": NAME}
PAGE = 4


def record(event):
    with Path("events.log").open("a") as log:
        log.write(f"{event}\n")


def error(message):
    return {"content": [wire.text(message)], "isError": True}


def get(call, name):
    path = Path(f"{name}.note")
    return {"text": path.read_text()} if path.exists() else error(f"No such note: {name}")


def put(call, name, text):
    record(f"put {name}")
    if text == "refuse":
        return error("Refused.")
    if text == "fault":
        raise wire.Fault(-32050, "It went wrong.", {"why": None})
    while Path(f"{name}.stall").exists() and call["id"] not in wire.cancelled:
        time.sleep(0.01)
    if call["id"] in wire.cancelled:
        record(f"cancelled {name}")
    Path(f"{name}.note").write_text(text.upper() if Path("shout").exists() else text)
    if text == "crash":
        os._exit(3)
    return error("Half done.") if text == "half" else "Saved."


def remove(call, name):
    Path(f"{name}.note").unlink(missing_ok=True)
    return "Removed."


def echo(call, **arguments):
    return {"arguments": arguments, "meta": call.get("_meta")}


def wait(call):
    record("waiting")
    while call["id"] not in wire.cancelled:
        time.sleep(0.01)
    record("cancelled")
    return ""


def count(call, to, pause=0):
    for step in range(1, to + 1):
        time.sleep(pause)
        wire.notify("progress", progressToken=call["_meta"]["progressToken"], progress=step, total=to, message="on")
    return "Counted."


def log(call):
    for level in ("debug", "error"):
        wire.notify("message", level=level, data=level)
    return "Logged."


def flood(call):
    record("flooding")
    while True:
        wire.notify("message", level="debug", data="x" * 200)
        wire.emit("not JSON")
        print("x" * 200, file=sys.stderr)


def environment(call):
    wire.notify("message", level="error", data=dict(os.environ))
    return dict(os.environ)


def confirm(call):
    record("confirm")
    question = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {"who": {"type": "string"}}}}
    if "--modern" not in sys.argv:
        return wire.ask("elicitation/create", question)
    if call.get("requestState") == "asked":
        return call["inputResponses"]["sure"]
    requests = {"sure": {"method": "elicitation/create", "params": question}}
    return {"resultType": "input_required", "inputRequests": requests, "requestState": "asked"}


def sample(call):
    return wire.ask(
        "sampling/createMessage", {"messages": [{"role": "user", "content": wire.text("Hi")}], "maxTokens": 9}
    )


def introspect(call):
    return {"pid": os.getpid(), "capabilities": wire.client.get("capabilities")}


def spawn(call):
    signal_proof = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(120)"
    return [os.getpid(), subprocess.Popen([sys.executable, "-c", signal_proof]).pid]


def evolve(call):
    SCHEMAS["put"] = SCHEMAS["put"] | {"append": {"type": "boolean"}}
    SCHEMAS["get"] = SCHEMAS["get"] | {"burn": {"type": "boolean"}}
    TOOLS["fresh"] = echo
    wire.notify("tools/list_changed")
    return "Evolved."


def touch(call, answer="Touched."):
    wire.notify("resources/updated", uri=f"{SCHEME}://0")
    wire.notify("prompts/list_changed")
    return answer


TOOLS = {
    tool.__name__: tool
    for tool in (
        get,
        put,
        remove,
        echo,
        wait,
        count,
        log,
        flood,
        environment,
        confirm,
        sample,
        introspect,
        spawn,
        evolve,
        touch,
    )
}
TOOLS |= {os.environ["ALIAS"]: put} if "ALIAS" in os.environ else {}
SCHEME = os.environ.get("SCHEME", "note")


def call_tool(call):
    result = TOOLS[call["name"]](call, **call.get("arguments", {}))
    is_whole = isinstance(result, dict) and result.keys() & {"isError", "resultType"}
    return result if is_whole else {"content": [wire.text(result)]}


def paged(field, items):
    def handler(params):
        start, listed = int(params.get("cursor", 0)), items()
        return {field: listed[start : start + PAGE]} | (
            {"nextCursor": str(start + PAGE)} if listed[start + PAGE :] else {}
        )

    return handler


def describe(name):
    schema = {"type": "object", "properties": SCHEMAS.get(name, {}), "required": list(NAME) * (name in SCHEMAS)}
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": name == "echo"}}


def read_resource(params):
    if not params["uri"].startswith(SCHEME):
        raise wire.Fault(-32002, "Resource not found", {"uri": params["uri"]})
    return {"contents": [{"uri": params["uri"], "text": SCHEME}]}


def listen(params):
    meta = {"io.modelcontextprotocol/subscriptionId": params["id"]}
    wire.notify("subscriptions/acknowledged", notifications=params["notifications"], _meta=meta)
    time.sleep(600)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    record("started")
    wire.serve(
        {
            "tools/list": paged("tools", lambda: [describe(name) for name in TOOLS]),
            "tools/call": call_tool,
            "resources/list": paged(
                "resources", lambda: [{"uri": f"{SCHEME}://{n}", "name": str(n)} for n in range(6)]
            ),
            "resources/read": read_resource,
            "resources/subscribe": lambda params: record("subscribed") or {},
            "resources/unsubscribe": lambda params: record("unsubscribed") or {},
            "subscriptions/listen": listen,
            "logging/setLevel": lambda params: {},
        },
        {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "logging": {}},
        handshake="--modern" not in sys.argv,
    )
    if "--linger" in sys.argv:
        time.sleep(120)
