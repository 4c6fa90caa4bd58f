"""The one write path: supersession, standing and staleness."""
