# An adapter for your own domain. docs/training.md describes the files, which are under --data.
pairs:
  max_reviews: 16  # so that one encoder pass serves all of a product's targets
train:
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  reviews:
    - path: reviews/yelp_2013.csv.gz
  validation: [gold/fewsum/yelp/val.csv]
  stages:
    - name: leave-one-out
      pairs: 5000
      learning_rate: 5.0e-4
      products_per_step: 1
    - name: synthetic
      data: [references.jsonl]  # from revsum references
      optional: true
      learning_rate: 5.0e-4
    - name: human
      data: [gold/fewsum/yelp/train.csv]
      epochs: 8
