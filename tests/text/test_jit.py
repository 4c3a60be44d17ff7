"""The cache of compiled kernels is never stale, and works where the package cannot be written to."""

import os
import subprocess
import sys

HELPER = """
from corpusmill.text.jit import inline
OFFSET = {offset}
@inline
def scaled(x):
    return x * {factor}
"""
KERNEL = """
from corpusmill.text.jit import kernel
from helper import OFFSET, scaled
@kernel
def compute(x):
    return scaled(x) + OFFSET
print(compute(1), "cached" if compute.stats.cache_hits else "compiled")
"""


def compute(folder, *, factor=2, offset=10):
    (folder / "helper.py").write_text(HELPER.format(factor=factor, offset=offset))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(folder / "home")
    return subprocess.check_output([sys.executable, "-B", "user.py"], cwd=folder, env=environment, text=True)


def test_a_read_only_install_is_cached_and_a_change_in_another_file_is_noticed(tmp_path):
    (tmp_path / "user.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # Unlike permissions, a file in the folder's place stops root too.
    assert compute(tmp_path) == "12 compiled\n"
    assert compute(tmp_path) == "12 cached\n"
    assert list((tmp_path / "home").rglob("compute-*"))
    assert compute(tmp_path, factor=3) == "13 compiled\n"
    assert compute(tmp_path, offset=20) == "22 compiled\n"
