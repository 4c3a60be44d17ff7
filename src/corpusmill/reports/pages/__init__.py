"""The report and the pages around it, as HTML with no script and nothing to fetch."""
