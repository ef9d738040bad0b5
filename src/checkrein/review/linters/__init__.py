"""Reading linters' output, and telling the findings that a change brought from those that were there before."""
