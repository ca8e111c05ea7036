"""Snapshots, and the pointer that makes one visible."""
