"""Every speed comparison, each in a process of its own. It prints the tables of docs/benchmarks.md."""

import subprocess
import sys

COMPARISONS = (
    "pipeline sources cleaning language heuristics perplexity quality dsir contamination dedup tokens training commands"
)

failed = [
    name for name in COMPARISONS.split() if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
]
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
