"""Embedding, the indexes, ranking and layering."""
