"""Commands and models that produce findings."""
