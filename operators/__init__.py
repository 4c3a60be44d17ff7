"""Airflow operators that run corpusmill's stages. docs/airflow.md shows them in a DAG of your own."""

from corpusmill.operators.announce import AnnounceOperator, PromoteOperator, release_asset
from corpusmill.operators.approval import ApprovalGateOperator
from corpusmill.operators.shares import PlanOperator, ShareOperator
from corpusmill.operators.stage import StageOperator, StartOperator
from corpusmill.operators.train import AblateOperator, TrainOperator

__all__ = [
    "AblateOperator",
    "AnnounceOperator",
    "ApprovalGateOperator",
    "PlanOperator",
    "PromoteOperator",
    "ShareOperator",
    "StageOperator",
    "StartOperator",
    "TrainOperator",
    "release_asset",
]
