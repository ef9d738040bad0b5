"""The process that holds the workspaces' state between calls, and what it does with each event."""
