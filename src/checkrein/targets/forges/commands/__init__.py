"""The commands that reach a forge."""
