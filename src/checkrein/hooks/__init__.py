"""The door for coding agents: their hooks report each shell command and file edit, before and after."""
