# A causal language model as the summariser. Paths are relative to --data.
train:
  base: distilbert/distilgpt2
  revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa
  validation: [gold/fewsum/amazon/val.csv, gold/fewsum/yelp/val.csv]
  stages:
    - name: mixed
      data: [gold/model_written.jsonl.gz, gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      learning_rate: 8.0e-4
    - name: human
      data: [gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 3
      learning_rate: 4.0e-4
