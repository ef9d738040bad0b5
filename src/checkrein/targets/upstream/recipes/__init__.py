"""Recipes, which say what a tool changes and how to take it back. The shipped ones are the TOML files here."""
