"""Pages that corpusmill adds to the Airflow UI."""
