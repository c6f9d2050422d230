"""From a row for each event to a row for each period."""

from tocsin.tables.volumes._bucketing import COUNT, Bucketing, bucket, notice_if_log
from tocsin.tables.volumes._event_clock import time_column
from tocsin.tables.volumes._periods import Periods

__all__ = ["COUNT", "Bucketing", "Periods", "bucket", "notice_if_log", "time_column"]
