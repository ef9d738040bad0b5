"""From a gated review to exactly what will be sent."""
