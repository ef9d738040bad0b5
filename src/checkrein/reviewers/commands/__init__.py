"""Reviewers that are programs: linters, scripts and coding agents."""
