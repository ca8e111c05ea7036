"""Reviews in, summaries out. Never uses pyspark."""
