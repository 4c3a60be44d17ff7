"""Airflow DAGs, one for each recipe."""
