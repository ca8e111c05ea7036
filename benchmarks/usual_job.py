"""The usual recipe, as a peer: a pandas UDF around `generate`. Takes the input, a model's folder and the output."""

import sys
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

source, folder, output = sys.argv[1:]
BATCH = 8


def summarize(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
    from transformers import AutoTokenizer, BartForConditionalGeneration

    tokenizer, model = AutoTokenizer.from_pretrained(folder), BartForConditionalGeneration.from_pretrained(folder)
    for texts in batches:
        tokens = tokenizer(texts.tolist(), padding=True, truncation=True, max_length=1024, return_tensors="pt")
        yield pd.Series(tokenizer.batch_decode(model.generate(**tokens), skip_special_tokens=True))


builder = SparkSession.builder.config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1")
spark = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", BATCH).getOrCreate()
products = spark.read.parquet(source).groupBy("product_id").agg(F.concat_ws(" ", F.collect_list("text")).alias("text"))
products = products.repartition(spark.sparkContext.defaultParallelism)
products.select("product_id", F.pandas_udf(summarize, "string")("text").alias("summary")).write.parquet(output)
spark.stop()
