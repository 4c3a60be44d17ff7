"""Running Great Expectations on a table."""

import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from corpusmill.gates.suites import Expectation

# Both are read as the library is imported: it would send usage events, and log its start-up.
os.environ["GX_ANALYTICS_ENABLED"] = "false"
logging.getLogger("great_expectations").setLevel(logging.WARNING)

import great_expectations as gx  # noqa: E402
from great_expectations.data_context.types.base import ProgressBarsConfig  # noqa: E402

if TYPE_CHECKING:
    from great_expectations.core import ExpectationValidationResult


def parse_suite(suite: dict[str, Any]) -> list[Expectation]:
    """The expectations as the library would save them. It raises many kinds of error for a suite that it refuses."""
    parsed = gx.ExpectationSuite(**{"name": "suite", **suite})
    return [dict(expectation.configuration.to_json_dict()) for expectation in parsed.expectations]


def validate(expectations: Sequence[Expectation], frame: Any) -> list["ExpectationValidationResult"]:
    """The results on a pandas frame, in the order of the expectations."""
    if not expectations:
        return []
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("gate").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
    numbered: list[Any] = [{**given, "meta": {"position": i}} for i, given in enumerate(expectations)]
    results = batch.validate(gx.ExpectationSuite("gate", numbered), result_format="SUMMARY").results
    by_position = {r.expectation_config.meta["position"]: r for r in results if r.expectation_config}
    return [by_position[position] for position in range(len(expectations))]
