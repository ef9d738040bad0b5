"""Fields that answers have always had."""

OF_EVERY_CHANGE = dict.fromkeys(("muted_alerts", "effect", "undo_leaves"))
"""Each belongs to one target, and programs expect it to be null on the changes of any other."""
