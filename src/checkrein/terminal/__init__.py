"""How things look in a terminal, for the command line and the viewer alike."""
