# Aspect-category sentiment on Rest14 by BART generation, with no graph. Paths are relative to --data.
train:
  task: sentiment
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  products_per_step: 1
  validation: [acsa/rest14/dev_pairs.json]
  held_out: [acsa/mams/val.xml, acsa/rest14/test.xml, acsa/rest14/hard_test.xml, acsa/mams/test.xml]
  stages:
    - name: categories
      data: [acsa/rest14/train.xml]
      epochs: 2
      learning_rate: 5.0e-4
