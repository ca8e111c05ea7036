"""The work that Spark does. Torch is imported only inside a UDF."""

from revsum.spark.frames import summarize

__all__ = ["summarize"]
