"""A machine that is new is judged by what its group has learned."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.model.training import compare_peers


def pods(first, stop, life=100, slots=4, seed=0):
    """Each pod lives for `life` rows, at a level of its own. `db` is ten times as slow as `web`."""
    minute, slot = np.repeat(np.arange(first, stop), slots), np.tile(range(slots), stop - first)
    number, rng = (minute + 30 * slot) // life * slots + slot, np.random.default_rng([seed, first])
    level = 20 + np.random.default_rng(seed).normal(0, 0.5, number.max() + 1)[number]
    time = pd.Timestamp("2025-03-01") + pd.to_timedelta(minute, "min")
    tables = (
        pd.DataFrame(
            {"time": time, "service": name, "pod": [f"{name}-{n}" for n in number]}
        ).assign(latency=scale * (level + rng.normal(0, 0.5, len(level))))
        for name, scale in (("web", 1), ("db", 10))
    )
    return pd.concat(tables).sort_values("time", kind="stable").reset_index(drop=True)


def test_a_new_pod_is_judged_from_its_first_row_by_its_own_group(cli, tmp_path):
    pods(0, 800).to_csv(tmp_path / "past.csv", index=False)
    flags = ["--by", "pod", "--group", "service", "-o", tmp_path / "pods.tocsin"]
    assert cli("fit", tmp_path / "past.csv", *flags).code == 0
    model, today = tocsin.load(tmp_path / "pods.tocsin"), pods(1_000, 1_400)
    slow = today.pod == today.pod[today.service == "web"].iloc[-1]
    today.loc[slow, "latency"] *= 6
    result = model.score(today)
    assert set(model.summary["machines"]) == {"service=web", "service=db"}
    assert result.alarm[slow].iloc[0] and (result.alarm | (result.status == "changed"))[slow].all()
    assert result.score.notna().all()
    assert result.alarm[~slow].mean() < 0.02


def test_a_member_with_a_history_has_its_own_model_unless_it_is_unlike_its_peers():
    past = pods(0, 400, life=10_000).query("service == 'web'").copy()
    past.loc[past.pod == "web-2", "latency"] *= 3
    model = tocsin.fit(past, by="pod", group="service")
    assert set(model.summary["machines"]) == {"web-0", "web-1", "web-3", "service=web"}
    assert any("Unlike" in text and "web-2" in text for text in model.summary["notices"])
    assert model.score(past).alarm[past.pod == "web-2"].mean() > 0.9


@pytest.mark.parametrize("life", [3, 50, 10_000])
def test_the_series_of_a_group_has_each_time_once(life):
    table = pods(0, 300, life).query("service == 'web'").reset_index()
    times = (table.time - table.time[0]).dt.total_seconds().to_numpy()
    rows, unlike = compare_peers(table[["latency"]].to_numpy(), times, table.groupby("pod").indices)
    assert (times[rows].tolist(), unlike) == (list(range(0, 18_000, 60)), [])
    assert table.pod[rows].nunique() >= 4


def test_a_group_needs_machines():
    with pytest.raises(tocsin.TocsinError, match="needs `by`"):
        tocsin.fit(pods(0, 50), group="service")
