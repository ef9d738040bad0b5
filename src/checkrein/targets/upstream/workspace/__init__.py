"""The `workspace` key: a local server's writes, captured and undone as a coding agent's are."""
