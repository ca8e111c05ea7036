# The shipped `best` adapter. Paths are relative to --data; its model card says where the files come from.
pairs:
  max_reviews: 13  # so that one encoder pass serves all of a product's targets
  max_words: 75
decoding:
  shortlist: false  # on validation data it lost over a point of ROUGE-1 for Amazon
train:
  base: facebook/bart-large-cnn
  revision: 37f520fa929c961707657b28798b30c003dd100b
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
      pairs: 2000
      learning_rate: 4.0e-4
      products_per_step: 1
    - name: mixed
      data: [gold/model_written.jsonl.gz, gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      learning_rate: 4.0e-4
    - name: human
      data: [gold/fewsum/amazon/train.csv, gold/fewsum/yelp/train.csv]
      epochs: 2
      learning_rate: 2.0e-4
