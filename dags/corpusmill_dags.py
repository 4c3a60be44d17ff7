"""An Airflow DAG for each recipe. Copy this file into your DAGs folder, and set CORPUSMILL_RECIPES."""

from corpusmill.dags.discovery import configured_recipes, recipe_dags

globals().update({f"dag_{dag.dag_id}": dag for dag in recipe_dags(configured_recipes())})
