"""The alert settings' pages, and their part of the HTTP API."""
