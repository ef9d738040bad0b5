"""The server that the official conformance suite expects to find."""

import wire

IMAGE = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}
WORDS = ["option1", "option2", "option3"]
TITLED = [{"const": word, "title": word.title()} for word in WORDS]
DEFAULTS = {
    "name": {"type": "string", "default": "John Doe"},
    "age": {"type": "integer", "default": 30},
    "score": {"type": "number", "default": 95.5},
    "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    "verified": {"type": "boolean", "default": True},
}
ENUMS = {
    "untitledSingle": {"type": "string", "enum": WORDS},
    "titledSingle": {"type": "string", "oneOf": TITLED},
    "legacyEnum": {"type": "string", "enum": WORDS, "enumNames": ["One", "Two", "Three"]},
    "untitledMulti": {"type": "array", "items": {"type": "string", "enum": WORDS}},
    "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
}
SCHEMA_2020_12 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


def elicit(properties):
    schema = {"type": "object", "properties": properties}
    return [wire.text(wire.ask("elicitation/create", {"message": "Tell me.", "requestedSchema": schema}))]


def sample(call):
    messages = [{"role": "user", "content": wire.text(call["arguments"]["prompt"])}]
    return [wire.text(wire.ask("sampling/createMessage", {"messages": messages, "maxTokens": 100}))]


def log(call):
    for step in ("Started", "Working", "Finished"):
        wire.notify("message", level="info", data=step)
    return [wire.text("Logged.")]


def progress(call):
    for step in (0, 50, 100):
        wire.notify("progress", progressToken=call["_meta"]["progressToken"], progress=step, total=100)
    return [wire.text("Done.")]


TOOLS = {
    "test_simple_text": lambda call: [wire.text("Plain text.")],
    "test_image_content": lambda call: [IMAGE],
    "test_audio_content": lambda call: [AUDIO],
    "test_embedded_resource": lambda call: [embedded("test://embedded-resource")],
    "test_multiple_content_types": lambda call: [wire.text("Mixed."), IMAGE, embedded("test://mixed-content-resource")],
    "test_tool_with_logging": log,
    "test_tool_with_progress": progress,
    "test_error_handling": lambda call: [wire.text("It failed on purpose.")],
    "test_sampling": sample,
    "test_elicitation": lambda call: elicit({"username": {"type": "string"}, "email": {"type": "string"}}),
    "test_elicitation_sep1034_defaults": lambda call: elicit(DEFAULTS),
    "test_elicitation_sep1330_enums": lambda call: elicit(ENUMS),
    "test_reconnection": lambda call: [wire.text("Done.")],
    "json_schema_2020_12_tool": lambda call: [wire.text("Done.")],
}
PROMPTS = {
    "test_simple_prompt": lambda given: wire.text("A prompt."),
    "test_prompt_with_arguments": lambda given: wire.text(given),
    "test_prompt_with_embedded_resource": lambda given: embedded(given["resourceUri"]),
    "test_prompt_with_image": lambda given: IMAGE,
}


def describe(name):
    schema = SCHEMA_2020_12 if name.startswith("json") else {"type": "object"}
    return {"name": name, "description": name, "inputSchema": schema}


def read(params):
    uri = params["uri"]
    body = (
        {"blob": IMAGE["data"], "mimeType": "image/png"} if "binary" in uri else {"text": uri, "mimeType": "text/plain"}
    )
    return {"contents": [{"uri": uri, **body}]}


wire.serve(
    {
        "tools/list": lambda params: {"tools": [describe(name) for name in TOOLS]},
        "tools/call": lambda call: {"content": TOOLS[call["name"]](call), "isError": "error" in call["name"]},
        "prompts/list": lambda params: {"prompts": [{"name": name, "description": name} for name in PROMPTS]},
        "prompts/get": lambda params: {
            "messages": [{"role": "user", "content": PROMPTS[params["name"]](params.get("arguments"))}]
        },
        "resources/list": lambda params: {"resources": [{"uri": "test://static-text", "name": "Text"}]},
        "resources/read": read,
        "completion/complete": lambda params: {"completion": {"values": ["paris"]}},
    }
    | dict.fromkeys(["resources/subscribe", "resources/unsubscribe", "logging/setLevel"], lambda params: {}),
    {"tools": {}, "prompts": {}, "resources": {"subscribe": True}, "logging": {}, "completions": {}},
)
