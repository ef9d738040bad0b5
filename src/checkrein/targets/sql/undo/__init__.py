"""Puts rows back, and knows beforehand whether that will work."""
