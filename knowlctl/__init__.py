"""The command line: it parses, calls the daemon and prints."""
