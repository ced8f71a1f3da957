"""The csv workload in Spark Structured Streaming, with a declared schema and a partition per core."""
import os

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = (SparkSession.builder.config("spark.sql.shuffle.partitions", os.cpu_count())
         .config("spark.sql.session.timeZone", "UTC").config("spark.driver.host", "127.0.0.1")
         .config("spark.ui.enabled", "false").getOrCreate())
schema = ("ts timestamp, ip string, user string, method string, path string, status int, bytes bigint, "
          "latency double, agent string")
events = spark.readStream.csv("events.cs[v]", schema, header=True, escape='"')
totals = events.groupBy(F.window("ts", "1 minute"), "status").agg(F.count("*"), F.sum("bytes"))
(totals.writeStream.outputMode("complete").format("console").option("numRows", 100000)
 .trigger(availableNow=True).start().awaitTermination())
