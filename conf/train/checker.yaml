# The shipped checker, for evidence, sentiment and alerts. Paths are relative to --data.
train:
  task: checker
  base: sentence-transformers/all-MiniLM-L6-v2
  revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  teacher: sentiment
  validation: [acsa/mams_terms/val.xml]
  held_out: [acsa/mams_terms/test.xml, amr/laptop14_test.json.gz, amr/rest14_test.json.gz]
  stages:
    - name: opinions
      data:
        - gold/model_written.jsonl.gz
        - acsa/rest14/train.xml  # its categories are aspects that a sentence only implies
        - amr/rest14_train.json.gz
        - amr/laptop14_train.json.gz
        - amr/laptop14_train.json.gz
        - amr/laptop14_train.json.gz
        - acsa/mams_terms/train.xml
        - acsa/mams_terms/train.xml
        - acsa/mams_terms/train.xml
      learning_rate: 1.5e-4
    - name: evidence
      data: [gold/model_written.jsonl.gz]
      learning_rate: 5.0e-5
      products_per_step: 1
