"""A project's folder, as coding agents change it with their own tools."""
