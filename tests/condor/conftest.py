"""These tests run real DAGs. They start a pool of their own, which tests/condor/pool.sh fetches into .condor."""

import os
import sys
from pathlib import Path

import pytest

from tests.condor.dags import POOL, pool


@pytest.fixture(scope="session", autouse=True)
def condor():
    path = os.environ["PATH"]
    pool("start")
    os.environ["PATH"] = os.pathsep.join([str(POOL / "bin"), str(Path(sys.executable).parent), path])
    yield
    os.environ["PATH"] = path
    pool("stop")
