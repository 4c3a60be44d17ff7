"""datatrove's language labels for the documents in a file, and the CPU time that they took."""

import json
import sys
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline.filters import LanguageFilter
from datatrove.utils.lid import FT176LID
from timing import filter_seconds

FT176LID.MODEL_URL, path = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    documents = [Document(json.loads(line)["text"], str(number)) for number, line in enumerate(file)]
step = LanguageFilter()
seconds = filter_seconds(step, documents)
print(json.dumps({"seconds": seconds, "labels": [document.metadata for document in documents]}))
