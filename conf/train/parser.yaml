# The shipped `parser`, which predicts word-projected AMR. Paths are relative to --data.
train:
  task: parser
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  products_per_step: 1
  validation: [amr/mams_atsa_valid.json.gz]
  held_out:
    - acsa/rest14/test.xml
    - acsa/rest14/hard_test.xml
    - acsa/mams/test.xml
    - amr/rest14_test.json.gz
    - amr/laptop14_test.json.gz
    - amr/mams_atsa_test.json.gz
  stages:
    - name: graphs
      data: [amr/rest14_train.json.gz, amr/laptop14_train.json.gz]
      epochs: 3
      learning_rate: 1.5e-3
