"""Reviews on pull requests, at GitHub and Gitea."""
