"""Describes records for people: masked, labelled by their target, and counted."""
