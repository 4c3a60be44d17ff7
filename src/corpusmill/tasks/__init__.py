"""The process behind an Airflow task. It never imports Airflow, inside which process pools do not work."""

REPORT_TAB = "corpusmill-report"
"""The route of a run's Report tab, which tasks link to and the plugin serves."""
