# The shipped `sentiment` adapter, which teaches the checker. Paths are relative to --data.
train:
  task: sentiment
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  products_per_step: 1
  validation: [acsa/mams_terms/val.xml]
  held_out: [acsa/mams_terms/test.xml, amr/laptop14_test.json.gz, amr/rest14_test.json.gz]
  stages:
    - name: terms
      data: [acsa/mams_terms/train.xml, amr/laptop14_train.json.gz, amr/rest14_train.json.gz]
      epochs: 2
      learning_rate: 6.0e-4
