"""Finds what differs in a workspace since the last look, and whose change that is."""
