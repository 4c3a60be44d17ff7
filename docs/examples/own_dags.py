"""Two DAGs of your own, made of corpusmill's operators."""

from pathlib import Path

from airflow.sdk import DAG, task

from corpusmill.operators import TrainOperator, release_asset

RECIPE = Path(__file__).parents[2] / "web.yaml"

with DAG("train_on_v1"):
    TrainOperator(task_id="train", recipe=RECIPE, release="web/v1", overrides={"tokenize": {}, "train.preset": "tiny"})

with DAG("follow_web", schedule=[release_asset("web")]):

    @task
    def use_release(triggering_asset_events):
        news = triggering_asset_events[release_asset("web")][-1].extra
        return f"{news['release']} has {news['documents']} documents in {news['path']}"

    use_release()
