# Aspect-category sentiment on MAMS by BART generation, with no graph. Paths are relative to --data.
train:
  task: sentiment
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  products_per_step: 1
  validation: [acsa/mams/val.xml]
  held_out: [acsa/rest14/dev_pairs.json, acsa/rest14/test.xml, acsa/rest14/hard_test.xml, acsa/mams/test.xml]
  stages:
    - name: categories
      data: [acsa/mams/train.xml]
      epochs: 1
      learning_rate: 5.0e-4
