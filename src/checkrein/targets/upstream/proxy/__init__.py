"""What the plug-in brings to the MCP door: its upstreams' tools, prompts and resources, as one server's."""
