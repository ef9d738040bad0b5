"""Reading findings, as models and linters write them."""
