"""Running Great Expectations on a table."""

import gc
import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from corpusmill.gates.suites import Expectation

# Both are read as the library is imported: it would send usage events, and log its start-up.
os.environ["GX_ANALYTICS_ENABLED"] = "false"
logging.getLogger("great_expectations").setLevel(logging.WARNING)
gc.disable()  # A fifth of the import's time would go to searching its many new objects for garbage.

import great_expectations as gx  # noqa: E402
from great_expectations.data_context.types.base import (  # noqa: E402
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration  # noqa: E402

gc.freeze()
gc.enable()

if TYPE_CHECKING:
    from great_expectations.core import ExpectationValidationResult


def normalised(expectation: Expectation) -> Expectation:
    """As the library would save it. It raises many kinds of error for one that it refuses."""
    return dict(_built(expectation).configuration.to_json_dict())


def validate(expectations: Sequence[Expectation], frame: Any) -> list["ExpectationValidationResult"]:
    """The results on a pandas frame, in the order of the expectations."""
    if not expectations:
        return []
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(config, mode="ephemeral")
    asset = context.data_sources.add_pandas("gate").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
    numbered = [_built({**given, "meta": {"position": i}}) for i, given in enumerate(expectations)]
    results = batch.validate(gx.ExpectationSuite("gate", numbered), result_format="SUMMARY").results
    by_position = {r.expectation_config.meta["position"]: r for r in results if r.expectation_config}
    return [by_position[position] for position in range(len(expectations))]


def _built(expectation: Expectation) -> Any:
    """A suite that is given plain dictionaries drops the invalid ones, and would pass without them."""
    return ExpectationConfiguration(**expectation).to_domain_obj()
