"""The rules that allow a call, deny it, or hold it for a person."""
