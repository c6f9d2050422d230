"""The service's figures, for Prometheus. Its client library escapes the text in labels."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tocsin.calibration import VERDICTS
from tocsin.deploy.http._service import Service

_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 5.0)
_DRIFT_FIGURES = {
    "rows": "Recent rows behind the drift check.",
    "alarm_rate": "The share of recent rows that alarmed.",
    "mean_p_value": "The mean p-value of recent rows; about 0.5 while nothing has moved.",
}


class Metrics(Collector):
    """Drift is checked when Prometheus asks, so that scoring does not pay for it."""

    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        self._requests = Counter(
            "tocsin_requests", "Requests to /score.", ["code"], registry=self.registry
        )
        self._seconds = Histogram(
            "tocsin_request_seconds", "Time to answer.", buckets=_BUCKETS, registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, code: int, seconds: float) -> None:
        self._requests.labels(str(code)).inc()
        self._seconds.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_rows()
        yield from self._of_model()
        yield from self._of_drift()

    def _of_rows(self) -> Iterator[Metric]:
        counts = self._service.counts()
        rows = CounterMetricFamily("tocsin_rows", "Rows received.", labels=["status"])
        for status in ("ok", "partial", "unscored", "changed"):
            rows.add_metric([status], counts[status])
        yield rows
        yield CounterMetricFamily("tocsin_alarms", "Rows that alarmed.", counts["alarms"])
        yield CounterMetricFamily("tocsin_repeats", "Requests sent again.", counts["repeats"])
        streams = len(self._service.streams.states())
        yield GaugeMetricFamily("tocsin_streams", "Named streams held.", streams)

    def _of_model(self) -> Iterator[Metric]:
        served = self._service.served
        version, summary = served.current.version, served.current.model.summary
        info = GaugeMetricFamily("tocsin_model_info", "The model.", labels=["version", "detector"])
        info.add_metric([version, summary.detector], 1)
        yield info
        yield CounterMetricFamily("tocsin_model_swaps", "Model files taken up.", served.swaps)
        yield CounterMetricFamily("tocsin_model_failures", "Model files refused.", served.failures)
        if rate := summary.calibration.rate:
            yield GaugeMetricFamily("tocsin_promised_alarm_rate", "For normal rows.", rate)

    def _of_drift(self) -> Iterator[Metric]:
        labels = ["stream", "machine"]
        verdicts = GaugeMetricFamily(
            "tocsin_drift", "1 for the drift check's verdict.", labels=[*labels, "verdict"]
        )
        columns = GaugeMetricFamily(
            "tocsin_drift_column", "1 for a column that moved or died.", labels=[*labels, "column"]
        )
        figures = {
            key: GaugeMetricFamily(f"tocsin_recent_{key}", text, labels=labels)
            for key, text in _DRIFT_FIGURES.items()
        }
        for where, drift in self._service.drifts().items():
            for verdict in VERDICTS:
                verdicts.add_metric([*where, verdict], verdict == drift.verdict)
            for column in drift.columns:
                columns.add_metric([*where, column], 1)
            for key, family in figures.items():
                if (figure := getattr(drift, key)) is not None:
                    family.add_metric(where, figure)
        yield from (verdicts, columns, *figures.values())
