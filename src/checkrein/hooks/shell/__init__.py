"""What a shell command line would run, and which of that a workspace couldn't take back."""
