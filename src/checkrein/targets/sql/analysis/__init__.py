"""What can be told from the text of a statement or a trigger, without running it."""
