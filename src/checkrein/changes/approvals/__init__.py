"""Calls that wait for a person, and the person's decision."""
