"""Connections to upstreams: starting them, keeping them up, and making requests on them."""
