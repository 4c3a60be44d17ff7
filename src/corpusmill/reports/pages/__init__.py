"""The report and the pages around it, as HTML with no script and nothing to fetch."""

REPORT_TAB = "corpusmill-report"
"""The route of a run's Report tab, which tasks link to and the plugin serves."""
