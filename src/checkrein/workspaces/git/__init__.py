"""Reads and writes a repository's state without running any of its hooks, filters or helpers."""
