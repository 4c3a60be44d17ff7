"""What a run says about itself, in a task's log and in the terminal."""

from typing import Any

from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.text.display import aligned, command, shortened, visible


def stage_summary(run: Run, result: StageResult) -> str:
    """Documents in and out, reasons, speed, what was reused and why the rest was not."""
    facts = []
    if "documents_in" in result.counts:
        facts.append(f"{result.counts['documents_in']:,} in, {result.counts.get('documents_out', 0):,} out")
    facts += _edits(result)
    if result.verdict:
        facts.append("passed" if result.verdict.passed else "failed, and was let through")
    if result.shards_computed:
        facts.append(f"{result.shards_computed:,} computed, {result.shards_reused:,} reused")
        facts.append(f"{result.seconds:.1f} s, {result.cpu_seconds:.1f} CPU-s")
        if not result.shards_reused and (documents := result.counts.get("documents_in")):
            facts.append(f"{documents / result.cpu_seconds:,.0f} documents/CPU-s")
    else:
        facts.append(f"all {result.shards_reused:,} reused")
    details = aligned([(f"dropped {reason}", f"{count:,}") for reason, count in result.drops.items()], right=[1])
    details += [line for report in result.reports.values() for line in summary_lines(report)]
    details += [f"computed {shortened(change, 200)}" for change in result.changes[:8]]
    details += [f"{approval.of} accepted by {approval.by}: {approval.reason}" for approval in result.overruled]
    if result.published:
        news = "published" if result.newly_published else "nothing new, so still"
        details.append(f"{news} {result.published} in {run.versions.location(result.published)}")
    return "\n".join([f"{result.name}: {'; '.join(facts)}", *(f"  {visible(line)}" for line in details)])


def _edits(result: StageResult) -> list[str]:
    """What a stage did to the documents that it kept."""
    phrases = {"documents_changed": "{:,} repaired", "documents_cut": "text cut from {:,}"}
    return [phrase.format(result.counts[key]) for key, phrase in phrases.items() if result.counts.get(key)]


def summary_lines(report: Any) -> list[str]:
    return list(report.get("summary", ()))


def funnel(run: Run) -> list[StageResult]:
    """The stages that decide what is kept."""
    deciding = [*run.pipeline.deciding_stages, "release"]
    return [result for result in run.results() if result.name in deciding and "documents_in" in result.counts]


def run_summary(run: Run) -> str:
    rows = [("stage", "in", "out", "dropped")]
    for result in funnel(run):
        drops = [f"{reason} {count:,}" for reason, count in result.drops.items()]
        drops = [*drops, *(f"({edit})" for edit in _edits(result))] or [""]
        rows.append(
            (result.name, f"{result.counts['documents_in']:,}", f"{result.counts['documents_out']:,}", drops[0])
        )
        rows += [("", "", "", drop) for drop in drops[1:]]
    published = [
        (f"{kind.capitalize()}:", result.published, run.versions.location(result.published))
        for result in run.results()
        if result.published and (kind := kind_published(run, result))
    ]
    lines = [*aligned(rows, right=[1, 2]), "", *aligned(published)]
    if run.makes_candidate and run.recipe.sample == 1 and published:
        promote = command("promote", run.record.recipe_file, published[0][1])
        lines += ["", f"A candidate is not the latest release until you promote it: {promote}"]
    if sample := model_sample(run):
        lines += ["", "A sample from the model:", *(f"  {visible(line)}" for line in sample.split("\n"))]
    return "\n".join(lines)


def kind_published(run: Run, result: StageResult) -> str | None:
    publication = run.stages[result.name].publishes
    if publication and publication.kind == "release" and run.makes_candidate:
        return "candidate"
    return publication.kind if publication else None


def model_sample(run: Run) -> str | None:
    training = run.result("train") if "train" in run.stages else None
    reports: list[Any] = list(training.reports.values()) if training else []
    return next((report["sample"] for report in reports if "sample" in report), None)


def run_as_json(run: Run | None, error: str | None) -> dict[str, Any]:
    """What `corpusmill run --json` prints. There is no run if the recipe was refused."""
    results = run.results() if run else []
    published = {kind_published(run, result): result.published for result in results if run and result.published}
    release = published.get("release") or published.get("candidate")

    def location(name: str | None) -> str | None:
        return run.versions.location(name) if run and name else None

    return {
        "release": release,
        "candidate": bool(run and run.makes_candidate),
        "path": location(release),
        "tokens_path": location(published.get("tokens")),
        "model_path": location(published.get("model")),
        "error": error,
        "stages": _stages_as_json(results),
    }


def _stages_as_json(results: list[StageResult]) -> list[dict[str, Any]]:
    stages, documents = [], 0
    for result in results:
        # A stage that counts no documents, such as a gate, passes on all that are left.
        stages.append(
            {
                "name": result.name,
                "documents_in": result.counts.get("documents_in", documents),
                "documents_out": result.counts.get("documents_out", documents),
                "dropped": result.drops,
                "shards_computed": result.shards_computed,
                "shards_reused": result.shards_reused,
                "cpu_seconds": round(result.cpu_seconds, 3),
            }
        )
        documents = (
            result.counts.get("documents_out", 0) if result.name == "ingest" else documents - sum(result.drops.values())
        )
    return stages
