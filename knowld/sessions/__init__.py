"""What an agent session has read, written and been told."""
