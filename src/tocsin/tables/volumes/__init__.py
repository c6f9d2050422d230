"""From a row for each event to a row for each period."""

from tocsin.tables.volumes._bucketing import COUNT, Bucketing, bucket, notice_if_log
from tocsin.tables.volumes._event_clock import time_column, written_zone
from tocsin.tables.volumes._periods import Periods, true_times, wall_times

__all__ = [
    "COUNT", "Bucketing", "Periods", "bucket", "notice_if_log", "time_column", "true_times",
    "wall_times", "written_zone",
]  # fmt: skip
