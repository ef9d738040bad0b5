"""People, agents, their sessions, and who may do what."""
