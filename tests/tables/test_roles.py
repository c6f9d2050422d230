"""What columns are for, where that takes more than one column to tell."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.schema import id_column, prepare

N = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def settled(frame, **options):
    return prepare(read_table(frame), keeps_counters=True, **options)


def roles_of(frame, **options):
    return settled(frame, **options).schema.roles


def hourly(n=N, **columns):
    return pd.DataFrame({"time": pd.date_range("2025-01-20", periods=n, freq="h"), **columns})


def at_random_times(rng, n=N):
    return pd.Timestamp("2025-01-20") + pd.to_timedelta(rng.exponential(3600, n).cumsum(), "s")


def wave(rng, n=N):
    return np.sin(np.arange(n) * np.pi / 12) + rng.normal(0, 0.2, n)


def ledger(rng, n=N):
    seconds = np.sort(rng.integers(0, 40, n) * 86_400 + rng.integers(8 * 3600, 20 * 3600, n))
    kind = rng.choice(["coffee", "rent"], n)
    return pd.DataFrame({
        "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s"),
        "customer": [f"C{at}" for at in rng.integers(0, 60, n)],
        "kind": kind,
        "amount": np.where(kind == "rent", 900, 5) * rng.normal(1, 0.1, n),
    })  # fmt: skip


def long_export(rng, key="metric", names=("cpu", "disk", "net")):
    parts = [hourly(200, value=10**at + rng.normal(size=200)) for at in range(len(names))]
    return pd.concat([part.assign(**{key: name}) for part, name in zip(parts, names, strict=True)])


def test_records_in_order_of_date_are_a_table(rng):
    data = ledger(rng)
    steady = data.assign(time=hourly()["time"])
    by_day = data.assign(time=data["time"].dt.normalize())
    with_balance = data.assign(balance=rng.normal(size=N).cumsum())
    for records in (data, data[["time", "amount"]], steady, by_day, with_balance):
        assert not settled(records).in_time
    assert roles_of(data) == {
        "time": "calendar", "customer": "entity", "kind": "category", "amount": "number",
    }  # fmt: skip


def test_readings_are_a_series(rng):
    noise = hourly(value=rng.normal(size=N))
    jittered = noise.assign(time=noise["time"] + pd.to_timedelta(rng.integers(0, 1500, N), "s"))
    uneven = pd.DataFrame({"time": at_random_times(rng), "value": wave(rng)})
    graded = [own.assign(quality=rng.choice(list("ABC"), N)) for own in (noise, uneven)]
    for readings in (noise, noise[::-1], noise[rng.random(N) > 0.2], jittered, uneven, *graded):
        prepared = settled(readings)
        assert prepared.in_time
        assert prepared.schema.with_role("machine") is None


def test_logs_are_tables_though_neighbouring_rows_are_alike(rng):
    order = np.repeat(np.arange(N), rng.integers(1, 12, N))
    lines = pd.DataFrame({
        "time": at_random_times(rng)[order],
        "count": rng.choice([1, 12, 48], N)[order] * rng.integers(1, 4, len(order)),
        "price": rng.lognormal(size=len(order)),
    })  # fmt: skip
    shot = rng.integers(0, 4, N)
    plays = pd.DataFrame({
        "time": pd.Timestamp("2025-05-01") + pd.to_timedelta(rng.gamma(6, 4, N).cumsum(), "s"),
        "set": np.arange(N) // 40 % 5, "shot": np.array(["lob", "drive", "slice", "smash"])[shot],
        "speed": rng.normal(40 + 20 * shot, 4), "spin": rng.normal(shot % 2, 0.1),
    })  # fmt: skip
    posts = pd.DataFrame({
        "time": at_random_times(rng), "text": [f"post number {at}" for at in range(N)],
        "likes": np.linspace(0, 3, N) + rng.normal(size=N),
    })  # fmt: skip
    assert not any(settled(log).in_time for log in (lines, plays, posts))


def test_sensors_with_a_coarse_clock_or_a_few_notes_stay_series(rng):
    coarse = hourly(value=wave(rng), noise=rng.normal(size=N))
    coarse["time"] = coarse["time"].dt.floor("4h")
    on_change = pd.DataFrame(
        {"time": at_random_times(rng), "value": wave(rng) + rng.normal(size=N) / 2}
    )
    noted = on_change.assign(note=[f"checked on round {at}" * (at % 30 == 0) for at in range(N)])
    slow = np.sin(np.arange(N) / 30)
    uneven = on_change.assign(time=on_change["time"].dt.floor("3h"), value=slow)
    assert all(settled(readings).in_time for readings in (coarse, on_change, noted, uneven))


def test_codes_that_are_mostly_digits_are_no_numbers(rng):
    numbers = rng.integers(70_000, 70_300, 3000)
    data = pd.DataFrame({
        "item": [f"{own}{'B' * int(own % 40 == 0)}" for own in numbers],
        "weight": [f"{own}{' kg' * int(own % 40 == 0)}" for own in rng.permutation(numbers)],
    })  # fmt: skip
    assert roles_of(data) == {"item": "entity", "weight": "number"}


def test_whole_numbers_are_an_entity_if_they_explain_as_a_name_and_not_as_a_size(rng):
    who = rng.integers(0, 80, N)
    distance = rng.integers(100, 3000, 40)[route := rng.integers(0, 40, N)]
    data = pd.DataFrame({
        "salary": rng.integers(20_000, 90_000, 80)[who], "x": who + 500,
        "height": rng.normal(170, 9, 80)[who] + rng.normal(size=N), "age": rng.integers(20, 60, N),
        "distance": distance, "minutes": distance * rng.normal(1, 0.1, N),
        "gate": np.array(list("abcde"))[route % 5],
    })  # fmt: skip
    assert [name for name, role in roles_of(data).items() if role == "entity"] == ["x"]
    assert roles_of(data, roles={"x": "number"})["x"] == "number"


def test_a_row_is_named_by_its_own_id_before_a_repeated_one(rng):
    data = ledger(rng).assign(**{"Unnamed: 0": range(N)})
    numbered = data.assign(invoice_no=np.arange(N) + 7000)
    names = [id_column(own, settled(own).schema) for own in (numbered, data, data[["amount"]])]
    assert names == ["invoice_no", "customer", None]


def test_records_are_a_series_when_asked(rng):
    data = ledger(rng)
    for asked in ({"time": "time"}, {"detector": "autoregression"}):
        assert tocsin.fit(data[["time", "amount"]], **asked).summary["time"] == "time"


def test_a_date_gives_the_hour_and_weekday_of_its_wall_clock(rng):
    schema = settled(ledger(rng)[["time", "amount"]]).schema
    assert schema.features == ["amount", "time (hour)", "time (weekday)"]
    stamps = ["2025-07-06 03:30", "2025-07-06T03:30:00+02:00", 1_751_772_600_000]
    for stamp in [*stamps, pd.Timestamp(stamps[0], tz="Asia/Seoul")]:
        encoded = schema.encode(read_table(pd.DataFrame({"time": [stamp], "amount": 1})))
        assert encoded.tolist() == [[1, 3.5, 6]]


def test_a_few_days_do_not_make_the_other_weekdays_new(rng):
    assert "time (weekday)" not in settled(ledger(rng)[:60]).schema.features


def test_the_reason_gives_the_time_of_day(rng, tmp_path):
    data = ledger(rng)
    tocsin.fit(data).save(tmp_path / "model")
    night = data[:1].assign(time=pd.Timestamp("2025-03-03 02:15"))
    assert "time (hour) = 02:15" in tocsin.load(tmp_path / "model").score(night)["reason"][0]


def test_rows_are_scored_without_their_date_or_with_a_new_customer(rng):
    data = ledger(rng)
    model = tocsin.fit(data)
    assert model.score(data.assign(customer="new"))["alarm"].mean() < 0.02
    undated = model.score(data[["kind", "amount"]])
    assert set(undated["status"]) == {"partial"}
    assert undated["alarm"].mean() < 0.02


def test_the_rows_of_one_day_are_no_drift(rng):
    model = tocsin.fit(ledger(rng), detector="hotelling")
    today = ledger(rng)
    today["time"] = pd.Timestamp("2025-03-02") + (today["time"] - today["time"].dt.normalize())
    assert model.score(today.sort_values("time")).attrs["summary"]["drift"]["columns"] == []


def test_selection_chooses_among_the_judged_columns(rng):
    data = ledger(rng).assign(label=np.arange(N) % 30 == 0)
    data.loc[data["label"], "amount"] = 5000
    options = {"label": "label", "detector": "hotelling", "criterion": "auroc", "n_columns": 1}
    assert tocsin.fit(data, select="forward", **options).columns == ["amount"]


def test_the_default_response_is_not_a_part_of_the_date(rng):
    model = tocsin.fit(ledger(rng), detector="conditional")
    assert "so it is column 'amount'" in " ".join(model.summary["notices"])


def test_a_detector_with_no_use_for_entities_gets_none(rng):
    model = tocsin.fit(ledger(rng), detector="hotelling")
    assert model.summary["left_out"] == {"customer": "ID"}


def test_columns_that_restate_the_date_are_left_out(rng):
    data = hourly(2400, value=wave(rng, 2400))
    local = data["time"].dt.tz_localize("UTC").dt.tz_convert("America/New_York").dt
    parts = {
        "year": local.year, "month": local.month - 1, "day": local.day, "hour": local.hour,
        "Wochentag": local.day_name(), "is_weekend": local.day_of_week > 4,
        "week": local.isocalendar().week,
    }  # fmt: skip
    sensors = {"pump_on": local.hour < 6, "tariff": 10 + 3 * local.hour, "standby": 1}
    roles = roles_of(data.assign(**parts, **sensors))
    assert [name for name in roles if roles[name] == "date part"] == list(parts)


def test_in_a_table_a_day_that_contradicts_its_date_stays(rng):
    data = ledger(rng)
    data["day"] = data["time"].dt.day
    assert roles_of(data)["day"] == "date part"
    data.loc[5, "day"] = 310
    assert roles_of(data)["day"] == "number"


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_epoch_times_are_the_same_clock_as_dates(rng, unit, tmp_path):
    dated = hourly(value=wave(rng)).drop(range(500, 507))
    counted = dated.assign(time=dated["time"].dt.as_unit(unit).astype("int64"))
    counted.to_csv(tmp_path / "rows.csv", index=False)
    expected = tocsin.fit(dated[:400], detector="autoregression").score(dated)
    tocsin.fit(counted[:400], detector="autoregression").save(tmp_path / "model")
    model = tocsin.load(tmp_path / "model")
    assert model.summary["step_seconds"] == 3600
    for rows in (counted, dated, tmp_path / "rows.csv"):
        result = model.score(rows)
        np.testing.assert_allclose(result["score"], expected["score"])
        assert result["status"].tolist() == expected["status"].tolist()


def test_large_numbers_are_no_clock_without_a_name_or_a_steady_step(rng):
    meter = 1.7e9 + rng.poisson(100, N).cumsum()
    assert not settled(pd.DataFrame({"bytes": meter, "value": wave(rng)})).in_time
    assert settled(pd.DataFrame({"x": 1.7e9 + 60 * np.arange(N), "value": wave(rng)})).in_time


def test_a_long_export_is_split_by_its_metric(rng):
    stacked = long_export(rng)
    staggered = stacked.assign(
        time=stacked["time"] + pd.to_timedelta(np.arange(N) // 200 * 20, "min")
    )
    for data in (stacked, stacked.sort_values("time"), staggered.sort_values("time")):
        assert roles_of(data)["metric"] == roles_of(data, time="time")["metric"] == "machine"
    assert roles_of(long_export(rng, "pump", (1, 2, 3)))["pump"] == "machine"
    assert roles_of(stacked, roles={"metric": "category"})["metric"] == "category"


def test_a_long_export_gives_the_model_of_by_and_says_so(rng):
    data = long_export(rng).sort_values("time")
    found, told = (tocsin.fit(data, detector="autoregression", by=by) for by in (None, "metric"))
    assert "'metric' names 3 series" in " ".join(found.summary["notices"])
    pd.testing.assert_frame_equal(found.score(data), told.score(data))


def test_series_named_by_two_columns_are_found_beside_a_column_that_adds_nothing(rng):
    data = pd.concat([long_export(rng).assign(host=host, rack=host * 2) for host in "AB"])
    for rows in (data, data.sort_values("time")):
        summary = tocsin.fit(rows, detector="autoregression").summary
        assert (summary["by"], summary["n_machines"]) == (["metric", "host"], 6)
        assert "'metric', 'host' together name 6 series" in " ".join(summary["notices"])


def test_shifts_and_batches_do_not_split_a_series(rng):
    data = hourly(value=wave(rng))
    data["shift"] = np.array(["night", "early", "late"])[data["time"].dt.hour // 8]
    data["batch"] = np.repeat(list("ABC"), N // 3)
    assert settled(data).schema.with_role("machine") is None


def test_a_meter_is_a_sensor_in_a_series_but_a_row_number_is_not(rng):
    counters = {
        "kwh": rng.gamma(4, size=N).cumsum(), "x": np.arange(N), "uptime": np.arange(N) / 60,
        "order_no": rng.integers(1, 4, N).cumsum(), "seq": rng.integers(1, 4, N).cumsum(),
    }  # fmt: skip
    data = hourly(value=wave(rng), **counters)
    assert settled(data).schema.names == settled(data[::-1]).schema.names == ["value", "kwh"]
    assert settled(data, time=False).schema.names == ["value", "time"]


@pytest.mark.parametrize(
    ("name", "role", "expected"),
    [
        ("code", "category", "category"),
        ("code", "ID", "entity"),
        ("row", "number", "number"),
        ("row", "id", "ID"),
        ("amount", "counter", "counter"),
        ("customer", "category", "category"),
    ],
)
def test_roles_overrule_the_guess(rng, name, role, expected):
    data = ledger(rng).assign(code=rng.integers(1, 6, N), row=range(N))
    assert roles_of(data, roles={name.upper(): role})[name] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"roles": {"amuont": "number"}}, "no column 'amuont'"),
        ({"roles": {"amount": "money"}}, "number, category, id, counter; got 'money'"),
        ({"roles": {"kind": "number"}}, "none of its cells is a number"),
        ({"roles": {"kind": "id"}, "by": "kind"}, "'kind' is the machine column"),
        ({"roles": ["amount"]}, "maps columns to roles"),
    ],
)
def test_an_impossible_role_is_refused(rng, options, message):
    with pytest.raises(TocsinError, match=message):
        tocsin.fit(ledger(rng), **options)


def test_text_among_numbers_is_a_finding(rng, tmp_path):
    clean = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    dirty = clean.astype(object)
    dirty.loc[[7, 8, 9], "a"] = ["12 kg", "12 kg", "N/A"]
    tocsin.fit(clean).save(tmp_path / "model")
    for result in (tocsin.detect(dirty), tocsin.load(tmp_path / "model").score(dirty)):
        assert result["alarm"][[7, 8, 9]].tolist() == [True, True, False]
        assert result["reason"][7].startswith("a = '12 kg', expected a number")


def test_a_routine_word_among_numbers_is_only_missing(rng):
    data = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]).astype(object)
    data.loc[:29, "a"] = "pending"
    assert tocsin.detect(data)["alarm"].sum() <= 5
    assert not tocsin.fit(data[27:]).score(data[:5])["alarm"].any()


def test_a_flag_that_never_changed_gets_a_notice(rng):
    data = hourly(value=wave(rng), ATT_FLAG=0, voltage=230)
    (told,) = [text for text in tocsin.fit(data).summary["notices"] if "ATT_FLAG" in text]
    assert "`label`" in told
    assert "voltage" not in told
