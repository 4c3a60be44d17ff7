"""Airflow operators that run corpusmill's stages. docs/airflow.md shows them in a DAG of your own."""

from corpusmill.operators.announce import AnnounceOperator, PromoteOperator, release_asset
from corpusmill.operators.approval import ApprovalGateOperator
from corpusmill.operators.stage import StageOperator, StartOperator
from corpusmill.operators.train import AblateOperator, TrainOperator

__all__ = [
    "AblateOperator",
    "AnnounceOperator",
    "ApprovalGateOperator",
    "PromoteOperator",
    "StageOperator",
    "StartOperator",
    "TrainOperator",
    "release_asset",
]
