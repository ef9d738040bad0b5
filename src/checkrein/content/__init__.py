"""Large values, each stored once: chunked, compressed, encrypted, and named by a keyed hash."""
