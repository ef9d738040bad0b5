"""A gate between AI agents and what they touch."""
