"""Memory for AI coding agents that stays true."""
