"""Quality scores from fastText classifiers."""
