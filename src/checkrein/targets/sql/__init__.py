"""Rows in PostgreSQL and SQLite databases, changed by agents' own SQL."""
