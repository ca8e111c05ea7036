# revsum summarize --config conf/local.yaml: one machine, with two of its cores. docs/settings.md lists every key.
spark:
  master: local[2,2]
  driver_memory: 4g
publish:
  keep: 3
