"""Made-up benchmark items, and a run of the stage over documents that hold them."""

from corpusmill.reports.contamination import Contamination
from tests.support import prose

KITES = (
    "Marisol sews 14 kites every weekend and sells each one at the pier for 9 dollars. "
    "If the silk for one kite costs her 4 dollars, how much profit does she make in 6 weekends?"
)
KITES_ANSWER = (
    "Each kite earns 9 - 4 = 5 dollars, and she sews 14 * 6 = 84 kites, so her profit is 84 * 5 = 420 dollars."
)
BEES = (
    "A beekeeper named Tobias owns 23 hives, and every hive gives 7 jars of honey in the summer. "
    "He keeps 11 jars for his family and trades the rest for firewood. How many jars does he trade?"
)
FERRY = "一艘渡轮每小时航行十八千米，从青石码头到芦苇岛要三个半小时，返程时逆风，速度慢了四千米，返程要用多少小时？"


def buried(text, seed=0, words=160):
    return f"{prose(seed, words)}\n{text}\n{prose(seed + 1000, words)}"


def search(project, documents, items, *, fields=("question",), sections=None, **settings):
    """A bare question gets its position as its id."""
    records = [{"id": str(i), "question": item} if isinstance(item, str) else item for i, item in enumerate(items)]
    project.write("quiz.jsonl", records)
    project.write("data/a.jsonl", documents)
    benchmarks = [{"name": "quiz", "path": "quiz.jsonl", "fields": list(fields)}]
    return project.run(contamination={"benchmarks": benchmarks, **settings}, **sections or {})


def items_of(outcome):
    return Contamination.of(outcome.run).items.to_pylist()


def decisions(outcome):
    return [item["decision"] for item in items_of(outcome)]


def reasons(outcome):
    return [row["reason"] for row in outcome.ledger]
