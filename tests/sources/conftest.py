import pytest

from tests.sources.reading import read_path


@pytest.fixture
def read(tmp_path):
    """Writes a file and returns its rows."""

    def write_and_read(name, content, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(path, **settings)

    return write_and_read
