"""State folders of `serve` and `watch`, each stopped part of the way through the frozen series.

`make promises` writes the folders that are missing, and never replaces one.
"""

import shutil
from pathlib import Path

from promises.frozen_models import FOLDER as MODELS
from promises.frozen_models import STREAMED

import tocsin
from tocsin.cli._app import app
from tocsin.model.scoring import Batch
from tocsin.runtime import ReloadingModel, Streams

FOLDER = Path(__file__).parent / "states"
ROWS = MODELS / "rows-series.csv"
# The watcher has seen the fault in the frozen series, and its incident is still open.
WATCHED = 56
_WATCH_FILE = """\
state = "."

[[monitor]]
name = "pump"
source = { file = "readings.csv" }
model = "adapting.tocsin"
silence = false
"""


def serve(folder, rows):
    """Send rows to the stream in a state folder, and give their scores."""
    current, streams = ReloadingModel(MODELS / "monitor.tocsin", 1).current, Streams(1, folder)
    with streams.held("pump") as record:
        scored, record = record.after(current, Batch.read(current.model.schema, rows))
        streams.keep("pump", record)
    return scored.scores


def watch(folder, count):
    """Let the file grow to `count` rows, and run the watcher once."""
    lines = ROWS.read_text().splitlines(keepends=True)
    (folder / "readings.csv").write_text("".join(lines[: count + 1]))
    shutil.copy(MODELS / "adapting.tocsin", folder)
    app(["watch", str(folder / "watch.toml"), "--once"], standalone_mode=False)


def main():
    if not (folder := FOLDER / "serve-sqlite").exists():
        folder.mkdir(parents=True)
        serve(folder, tocsin.read(ROWS)[:STREAMED])
    if not (folder := FOLDER / "watch-1").exists():
        folder.mkdir()
        (folder / "watch.toml").write_text(_WATCH_FILE)
        watch(folder, WATCHED)
        for name in ("adapting.tocsin", ".lock"):
            (folder / name).unlink()


if __name__ == "__main__":
    main()
