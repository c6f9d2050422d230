"""What a detector can do, and what it needs."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Tags:
    """A detector's `tags`, which tell Tocsin how to fit, calibrate and call it.

    Attributes:
        series: It scores rows in time order, and accepts NaN and steps with no history.
        supervised: It needs labels. Its score is the log-odds of an anomaly.
        few_labels: Though supervised, it learns from unlabelled rows too, and gives no log-odds.
        looks_ahead: A score reads later rows, which only `detect` allows.
        expects_anomalies: Its training rows hold anomalies, which calibration must prune.
        leaves_one_out: No training row affects its own score, so those scores can calibrate it.
        explains: It always gives its own causes, so a series needs no second model for them.
        fills: It takes a table with NaN, so no second model fills the gaps or gives the causes.
        constrains: It honours the direction, tolerance and context in `Rows.constraints` itself.
        adapts: Its streams go on learning, as an `AdaptiveDetector`.
        reads_entities: It can use the code of a repeated ID as context. Others are not given one.
        follows_growth: It can watch a sensor that only grows. Others are not given one unasked.
        unknown_scale: Its scores may grow with the number of training rows.
        chunk_rows: The most rows that it scores in one call.
        found_at_fit: Parameters that `learn` settles from the data, as `period` into `period_`.
            Calibration keeps them fixed while it refits on parts of a series.
    """

    series: bool = False
    supervised: bool = False
    few_labels: bool = False
    looks_ahead: bool = False
    expects_anomalies: bool = False
    leaves_one_out: bool = False
    explains: bool = False
    fills: bool = False
    constrains: bool = False
    adapts: bool = False
    reads_entities: bool = False
    follows_growth: bool = False
    unknown_scale: bool = False
    chunk_rows: int = 2**14
    found_at_fit: tuple[str, ...] = ()
