"""Model files and model structure."""
