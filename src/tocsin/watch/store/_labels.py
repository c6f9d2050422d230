"""A source's labels beside the watcher's, under names that Prometheus and Alertmanager accept."""

import functools
import re
from collections.abc import Mapping


def with_labels(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """A name that is taken gets the prefix `exported_`, as it does in a scrape."""
    labels = dict(ours)
    for written, value in sorted(theirs.items()):
        name = _valid(written)
        while name in labels and labels[name] != value:
            name = f"exported_{name}"
        labels[name] = value
    return labels


@functools.lru_cache(1_024)
def _valid(name: str) -> str:
    """Alertmanager before 0.27 and Prometheus before 3 refuse a name such as `service.name`."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if name.startswith("__"):  # Such names are Prometheus' own.
        return f"exported{name}"
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"
