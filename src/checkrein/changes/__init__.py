"""The gate, the switch, the list and undo, for any target."""
