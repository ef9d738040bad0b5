"""Reviewing a change again: what became of the earlier findings, and which of the new ones are posted."""
