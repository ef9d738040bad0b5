"""The way in for a write: the checks, the journal entries and the call itself."""
