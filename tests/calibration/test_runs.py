import numpy as np

from tocsin.calibration import PLAINLY_STUCK, RunLengths


def test_long_idle_spells_do_not_excuse_a_rest_at_another_value():
    flow = np.random.default_rng(0).normal(30, 1, 4000) * (np.arange(4000) // 100 % 2)
    runs = RunLengths.learn(flow[:3000, None], np.arange(3000))
    flow[3520:3540] = 30.5
    evidence, lengths = runs.read(flow[:, None])
    assert np.flatnonzero(evidence > PLAINLY_STUCK).tolist() == list(range(3523, 3540))
    assert lengths[3539, 0] == 20


def test_a_record_that_holds_a_stuck_stretch_is_judged_by_its_typical_part():
    values = np.random.default_rng(0).normal(size=(2000, 1))
    values[500:540] = 1.0
    whole, typical = (RunLengths.learn(values, np.arange(2000), parts=n) for n in (1, 16))
    assert not whole.read(values)[0].any() and typical.read(values)[0][539, 0] > PLAINLY_STUCK
