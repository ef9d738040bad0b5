"""Grids, diffs and sentences that the doors share."""
