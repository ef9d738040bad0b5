"""The door for people who live in a terminal."""
