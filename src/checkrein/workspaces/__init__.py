"""Captures what a call does to a project's folder, and takes it back."""
