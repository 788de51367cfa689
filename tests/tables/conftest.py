import pytest

from pipeline.tables import pieces, planning
from pipeline.tables.formats import columnar, lines


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_parts(monkeypatch):
    """Make a few thousand rows behave as a large file does: many parts, and temporary files."""
    monkeypatch.setattr(pieces, "MOST_ROWS", 300)
    monkeypatch.setattr(columnar, "PAGE_ROWS", 700)
    monkeypatch.setattr(lines, "RANGE_BYTES", 2048)
    monkeypatch.setattr(planning, "CELLS_PER_PART", 100)
