"""Keeps programs that were written against an earlier release working. Nothing new should import it."""
