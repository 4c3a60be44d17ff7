"""The demo runs from an installed package, outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def built_wheel(folder):
    """Through the sdist, which is where the linked folders would get lost."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("package", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_demo_runs(tmp_path, package):
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    python = environment / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--no-deps", package(tmp_path / "dist")], check=True)
    # The dependencies are borrowed. A path file's own path files are not read, so the checkout stays out of reach.
    (libraries,) = environment.glob("lib/*/site-packages")
    (libraries / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = subprocess.check_output([python, "-c", "import corpusmill.operators as o; print(o.__file__)"], cwd=tmp_path)
    assert Path(found.decode().splitlines()[-1]).is_relative_to(libraries)

    shown = subprocess.check_output([environment / "bin/corpusmill", "demo"], cwd=tmp_path, text=True)
    assert "demo/model-1" in shown
    subprocess.run([environment / "bin/corpusmill", "report", "demo/demo.yaml"], cwd=tmp_path, check=True)
    assert "Funnel" in (tmp_path / "report.html").read_text()
