"""The HTML report of a snapshot."""
