# The shipped `fast` adapter. Paths are relative to --data; docs/training.md says where the files come from.
train:
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  rank: 16
  alpha: 32
  validation: [gold/fewsum/amazon/val.csv, gold/fewsum/yelp/val.csv]
  stages:
    - name: mixed
      data: [gold/model_written.jsonl.gz, gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 2
      learning_rate: 5.0e-4
    - name: human
      data: [gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 2
      learning_rate: 2.0e-4
