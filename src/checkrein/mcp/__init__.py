"""The door for agents: the gate's tools over MCP."""
