"""What can be learnt about code without running it: file fingerprints, symbols and shell commands."""
