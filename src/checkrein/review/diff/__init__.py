"""Reading unified diffs."""
