import os

import bilby
import numpy as np
import pytest

from tests import events


@pytest.fixture(autouse=True)
def seeded():
    bilby.core.utils.random.seed(1)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def real_data():
    if not (events.DATA / "strain").is_dir():
        reason = f"the reference data are not in {events.DATA}; set RINGDOWN_DATA"
        (pytest.fail if os.environ.get("RINGDOWN_REQUIRE_DATA") else pytest.skip)(reason)


@pytest.fixture
def gw231123(real_data):
    return events.gw231123_conditioned()


@pytest.fixture
def ifos():
    """A 220 and 330 ringdown at an SNR near 12, in Gaussian noise."""
    return events.simulated(events.SIGNAL)


@pytest.fixture
def log(caplog):
    """bilby's logger does not propagate."""
    bilby.core.utils.logger.addHandler(caplog.handler)
    yield caplog
    bilby.core.utils.logger.removeHandler(caplog.handler)
