"""Undo, merge, redo and rewind."""
