"""Each agent host's payloads, envelopes and config files."""
