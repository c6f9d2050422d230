import pytest

import tocsin
from tocsin._feedback import collect_notices
from tocsin.tables.io import _delimited


@pytest.fixture
def read(tmp_path):
    """Save text or bytes and read them back. The notices are left in `read.notices`."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with collect_notices(mute=True) as notices:
            frame = tocsin.read(path, **options)
        save_and_read.notices = " ".join(notices)
        return frame

    return save_and_read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred rows come in many chunks."""
    monkeypatch.setattr(_delimited, "_BLOCK_BYTES", 1_500)
