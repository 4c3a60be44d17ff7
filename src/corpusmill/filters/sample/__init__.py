"""A quick trial on a share of the documents."""
