"""Signing in to an upstream that uses OAuth, and staying signed in."""
