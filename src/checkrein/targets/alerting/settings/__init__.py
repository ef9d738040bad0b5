"""The three types of alert setting, and how they are stored."""
