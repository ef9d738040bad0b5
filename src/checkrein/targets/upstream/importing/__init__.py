"""`checkrein upstreams import`: from an MCP client's configuration to Checkrein's."""
