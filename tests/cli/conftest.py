import sys

import pytest

from corpusmill.cli.main import main


@pytest.fixture
def cli(capfd, monkeypatch, project):
    """Runs a command in this process, in the project's folder. Returns its stdout, or its stderr if it must fail."""
    monkeypatch.chdir(project.folder)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["corpusmill", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capfd.readouterr()
        assert ended.value.code == status, err
        return err if status else out

    return run
