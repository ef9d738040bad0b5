"""Configuration, and the wiring of the parts."""
