"""Other MCP servers, behind the gate."""
