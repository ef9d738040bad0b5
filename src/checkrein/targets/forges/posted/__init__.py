"""Reads back what Checkrein has posted on a pull request, and what people made of it."""
