"""Airflow operators that run corpusmill's stages."""
