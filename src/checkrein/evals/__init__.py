"""Replaying a corpus of reviews, and comparing two reviewers on it."""
