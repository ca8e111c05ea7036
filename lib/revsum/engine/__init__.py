"""Batched beam search, and the arithmetic under it for each device."""
