"""The door for terminals and scripts."""
