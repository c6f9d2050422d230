"""`tocsin score`: a saved model and files of any size, here or on a cluster."""

from dataclasses import replace
from pathlib import Path

from tocsin._feedback import collect_notices
from tocsin.api._outputs import Collector, Outputs
from tocsin.deploy.dask import score_on_cluster
from tocsin.errors import TocsinError
from tocsin.model.persistence import load_model, load_state, save_state
from tocsin.model.summary import RunSummary
from tocsin.runtime import FileScoring
from tocsin.tables.io import all_or_nothing, check_outputs, find_parts


def score_files(
    model_file: Path,
    source: str,
    scoring: FileScoring,
    outputs: Outputs,
    *,
    state_file: Path | None = None,
    cluster: str | None = None,
    n_jobs: int | None = None,
) -> RunSummary:
    """A run resumes from `state_file` if that exists, and saves it only if all else succeeds."""
    if cluster and (outputs.report or outputs.events or state_file):
        raise TocsinError(
            "--report, --events and --state need the rows in one place. Leave out --cluster."
        )
    parts = find_parts(source)
    written = [None if parts or cluster else outputs.rows, outputs.report, outputs.events]
    check_outputs([*written, state_file], [model_file, source, *(parts or [])])
    model = replace(load_model(model_file), n_jobs=n_jobs)
    collector = Collector(outputs, model, scoring.label, scoring.anomaly_label)
    with all_or_nothing():
        if cluster:
            return score_on_cluster(model, source, outputs.rows, scoring, cluster)
        state = load_state(model, state_file) if state_file and state_file.exists() else {}
        with collect_notices() as notices:
            tally, state = scoring.run(model, state, source, outputs.rows, [collector.observe])
        summary = collector.write(tally.summary(model, notices), source)
        if state_file:
            save_state(model, state, state_file)
    return summary
