"""A server of tickets, in memory, that numbers them itself."""

import itertools

import wire

ID = {"id": {"type": "integer"}}
SCHEMAS = {
    "add": {"board": {"type": "string"}, "titles": {"type": "array", "items": {"type": "string"}}},
    "get": ID,
    "remove": ID,
}
tickets, numbers = {}, itertools.count(1)


def call_tool(call):
    arguments = call["arguments"]
    if call["name"] == "add":
        added = {next(numbers): {"title": title} for title in arguments["titles"]}
        tickets.update(added)
        return {"content": [wire.text({"ids": list(added)})]}
    ticket = (tickets.get if call["name"] == "get" else tickets.pop)(arguments["id"], None)
    return {"content": [wire.text(ticket or "No such ticket.")], "isError": not ticket}


if __name__ == "__main__":
    tools = [{"name": name, "inputSchema": {"type": "object", "properties": one}} for name, one in SCHEMAS.items()]
    wire.serve({"tools/list": lambda params: {"tools": tools}, "tools/call": call_tool}, {"tools": {}})
