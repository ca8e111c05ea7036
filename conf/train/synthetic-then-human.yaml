# Synthetic references, and then human ones.
train:
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  validation: [gold/fewsum/amazon/val.csv, gold/fewsum/yelp/val.csv]
  stages:
    - name: synthetic
      data: [gold/model_written.jsonl.gz]
      learning_rate: 5.0e-4
    - name: human
      data: [gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 3
