"""Finds changes by their words, and the entries that touched a record."""
