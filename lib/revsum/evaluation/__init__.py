"""Scores for summaries, and the files of references they are scored against."""
