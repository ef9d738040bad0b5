"""Changing an upstream's records: planning a write, making it, and taking it back."""
