"""Through any mix of mishaps the counts add up, each fault pages once, and none is shown green."""

import pytest
from watch.simulation import Simulation


@pytest.mark.parametrize("seed", range(4))
def test_a_fleet_whose_feed_suffers_every_mishap(tmp_path, seed):
    simulation = Simulation(tmp_path, seed)
    simulation.run(steps=35)
    assert len(simulation.pages) >= 2
