"""What is true of one product and its reviews. Uses neither pyspark nor torch."""
