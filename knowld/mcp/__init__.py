"""The Model Context Protocol, translated to operations."""
