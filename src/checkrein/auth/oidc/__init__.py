"""Single sign-on, and access tokens for MCP, from an OpenID Connect provider."""
