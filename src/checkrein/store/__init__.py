"""The database that holds the journal, the credentials and the local targets."""
