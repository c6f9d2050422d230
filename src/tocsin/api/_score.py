"""`tocsin score`: a saved model and files of any size, here or on a cluster."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tocsin._feedback import collect_notices
from tocsin.api._counting import counting_for
from tocsin.api._outputs import Collector, Outputs
from tocsin.deploy.dask import score_on_cluster
from tocsin.errors import TocsinError
from tocsin.model.persistence import load_model, load_state, save_state
from tocsin.model.summary import RunSummary
from tocsin.runtime import FileScoring
from tocsin.tables.io import (
    all_or_nothing,
    check_outputs,
    find_parts,
    format_of,
    names_a_folder,
    output_name,
)


def score_files(
    model_file: Path,
    source: str,
    scoring: FileScoring,
    outputs: Outputs,
    *,
    state_file: Path | None = None,
    cluster: str | None = None,
    n_jobs: int | None = None,
    bucket: str | None = None,
    accept: Sequence[str] = (),
) -> RunSummary:
    """A run resumes from `state_file` if that exists, and saves it only if all else succeeds."""
    gathered = (outputs.report, outputs.events, outputs.cleaned, outputs.sheet, state_file)
    if cluster and any(gathered):
        raise TocsinError(
            "A workbook, `report`, `events`, `cleaned` and `state` need the rows in one place. "
            "Leave out `cluster`."
        )
    _check_paths(model_file, source, outputs, state_file, on_cluster=bool(cluster))
    check_outputs(tables=[outputs.rows, *outputs.other_tables] if accept else [], inputs=accept)
    model = replace(load_model(model_file), n_jobs=n_jobs).accepting(accept)
    reading = counting_for(model, scoring.reading, bucket, scoring.label, scoring.anomaly_label)
    if cluster and reading.reshape:
        raise TocsinError("Counting events needs the rows in one place. Leave out `cluster`.")
    wants_band = bool(outputs.report or outputs.fill)
    scoring = replace(scoring, reading=reading, band=wants_band and model.summary.kind == "series")
    labelling = scoring.label, scoring.anomaly_label
    with all_or_nothing(), Collector(outputs, model, *labelling) as collector:
        if cluster:
            return score_on_cluster(model, source, outputs.rows, scoring, cluster)
        state = load_state(model, state_file) if state_file and state_file.exists() else {}
        plain_rows = None if outputs.sheet else outputs.rows
        with collect_notices() as notices:
            tally, state = scoring.run(model, state, source, plain_rows, [collector.observe])
        summary = collector.write(tally, notices, source)
        if state_file:
            save_state(model, state, state_file)
    return summary


def _check_paths(
    model_file: Path, source: str, outputs: Outputs, state_file: Path | None, *, on_cluster: bool
) -> None:
    with collect_notices(mute=True):
        parts = find_parts(source)
    tables, in_folder = [outputs.rows, *outputs.other_tables], []
    if outputs.rows and (on_cluster or (parts and names_a_folder(outputs.rows))):
        if not (names_a_folder(outputs.rows) or format_of(outputs.rows) == "parquet"):
            raise TocsinError(f"A cluster writes a folder of results, not {outputs.rows}.")
        names = [output_name(part) for part in parts] if parts else [Path(source).name]
        tables, in_folder = [*outputs.other_tables], [Path(outputs.rows, name) for name in names]
    check_outputs(
        tables=tables, in_folder=in_folder, report=outputs.report, model=state_file,
        inputs=[model_file, source],
    )  # fmt: skip
