"""A gated review, in the forms that people and tools read."""
