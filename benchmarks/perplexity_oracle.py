"""KenLM's own estimator, `lmplz`, which pip's package leaves out. It is the oracle for corpusmill's.

Building it takes a minute, and needs cmake, g++ and Debian's packages
libboost-{program-options,system,thread,test}-dev, zlib1g-dev, libbz2-dev and liblzma-dev.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa

from benchmarks.data import CACHE
from corpusmill.filters.perplexity.fit import prepared_lines

LMPLZ = CACHE / "lmplz"


def build_lmplz():
    if not LMPLZ.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:

            def run(*command):
                subprocess.run(["nice", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)

            run(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "kenlm", "kenlm==0.3.0")
            shutil.unpack_archive(Path(folder, "kenlm-0.3.0.tar.gz"), folder)
            run("cmake", "-S", "kenlm-0.3.0", "-B", "build", "-DCMAKE_BUILD_TYPE=Release")
            run("cmake", "--build", "build", "--target", "lmplz", "--parallel", "1")
            Path(folder, "build", "bin", "lmplz").replace(LMPLZ)
    return LMPLZ


def write_prepared(path, texts):
    """The very words that corpusmill fits, a sentence on each line."""
    path.write_text("".join(f"{line}\n" for line in prepared_lines(pa.array(texts)).to_pylist()), encoding="utf-8")
    return path


def run_lmplz(text, order, prune):
    """Returns the ARPA file that it fits to the file `text`."""
    arpa = text.with_suffix(".arpa")
    options = ["--order", order, "--prune", *prune, "--memory", "200M", "--discount_fallback", "--skip_symbols"]
    command = [build_lmplz(), *options, "--text", text, "--arpa", arpa]
    subprocess.run([str(part) for part in command], check=True, stderr=subprocess.DEVNULL)
    return arpa
