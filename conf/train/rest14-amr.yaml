# Aspect-category sentiment on Rest14 with AMR graphs. Paths are relative to --data.
train:
  task: sentiment
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  products_per_step: 1
  graph:
    files: [amr/rest14_train.json.gz, amr/mams_atsa_valid.json.gz, amr/mams_atsa_test.json.gz]
  held_out:  # none is for validation in training: the loss on it rises while accuracy still gains
    - acsa/rest14/dev_pairs.json
    - acsa/rest14/test.xml
    - acsa/rest14/hard_test.xml
    - acsa/mams/val.xml
    - acsa/mams/test.xml
  stages:
    - name: denoising
      denoise: true
      data: [acsa/rest14/train.xml]
      learning_rate: 8.0e-4
    - name: categories
      data: [acsa/rest14/train.xml]
      contrast: true
      epochs: 2
      learning_rate: 3.0e-4
