"""Comparing two reviewers on a corpus."""
