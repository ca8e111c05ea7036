"""Adapter training. Uses torch, never pyspark."""
