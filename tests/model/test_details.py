import numpy as np
import pandas as pd
import pytest

import tocsin

DETAILS = ["column", "observed", "expected", "low", "high"]


@pytest.fixture(scope="module")
def data():
    data = pd.DataFrame(np.random.default_rng(0).normal(10, 1, (700, 2)), columns=["a", "b"])
    data.loc[600, "b"], data.loc[650, ["a", "b"]] = 30, np.nan
    return data.assign(time=pd.date_range("2025-01-06", periods=700, freq="h"))


@pytest.mark.parametrize("detector", ["auto", "hotelling", "autoregression"])
@pytest.mark.parametrize("job", ["score", "update", "detect"])
def test_details_are_appended_and_change_nothing_else(data, detector, job):
    def run(**options):
        if job == "detect":
            return tocsin.detect(data, detector=detector, **options)
        model = tocsin.fit(data[:500], detector=detector)
        return (model.score if job == "score" else model.stream().update)(data, **options)

    plain, detailed = run(), run(details=True)
    pd.testing.assert_frame_equal(detailed.drop(columns=DETAILS), plain)
    assert list(detailed)[5:] == DETAILS
    column, observed, expected, low, high = detailed.loc[600, DETAILS]
    assert (column, observed) == ("b", 30) and low < expected < high < 30
    assert expected == pytest.approx(10, abs=1)
    assert detailed["column"][650] == "" and detailed.loc[650, DETAILS[1:]].isna().all()
    quiet = detailed[500:590]
    assert quiet["observed"].between(quiet["low"], quiet["high"]).mean() > 0.9


def test_events_take_a_streams_result(data):
    stream = tocsin.fit(data[:500], detector="hotelling").stream()
    result = pd.concat([stream.update(data[500:590]), stream.update(data[590:])])
    assert data["time"][600] in set(tocsin.events(result, data[500:], quiet_period="2h")["peak"])


def test_a_job_run_again_resumes_from_its_state_file(cli, data):
    model = tocsin.fit(data[:500], detector="autoregression")
    model.save("m.tocsin")
    for name, rows in {"1": data[500:600], "2": data[600:], "bad": data[["a"]]}.items():
        rows.to_parquet(f"{name}.parquet")
    for name, code in (("1", 0), ("bad", 2), ("2", 0)):
        files = [f"{name}.parquet", "-o", f"out-{name}.parquet", "--state", "state"]
        assert cli("score", "m.tocsin", *files, "--details").code == code
    written = pd.concat(map(pd.read_parquet, ["out-1.parquet", "out-2.parquet"]))
    expected = model.score(data[500:], details=True)
    np.testing.assert_array_equal(written[["score", "expected"]], expected[["score", "expected"]])
