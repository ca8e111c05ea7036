# The shipped `fast` adapter. Paths are relative to --data; its model card says where the files come from.
pairs:
  max_reviews: 16  # so that one encoder pass serves all of a product's targets
  max_words: 90
decoding:
  beams: 3  # on validation data, no worse than 5
train:
  base: facebook/bart-base
  revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
  reviews:
    - path: reviews/amazon_cameras.jsonl.gz
    - path: reviews/amazon2014_Musical_Instruments_5.csv.gz
    - path: reviews/amazon2018_*_5.json.gz
    - path: reviews/yelp_2013.csv.gz
    - path: reviews/yelp_restaurants.jsonl.gz
    - path: reviews/amazon2018_multicat.csv.gz
      columns: {product_id: prod_id, text: review}
    - path: reviews/womens_clothing.csv.gz
      columns: {product_id: Clothing ID, text: Review Text}
  validation: [gold/fewsum/amazon/val.csv, gold/fewsum/yelp/val.csv]
  stages:
    - name: leave-one-out
      pairs: 5000
      learning_rate: 5.0e-4
      products_per_step: 1
    - name: mixed
      data: [gold/model_written.jsonl.gz, gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      learning_rate: 5.0e-4
    - name: human
      data: [gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 3
      learning_rate: 2.0e-4
