"""What `quality` and `toxicity` share: two-class fastText models, fitted or loaded."""
