import os
import shutil
import subprocess
import sys

import pytest

from tests import events

CALL = """
import numpy as np
from bilby_ringdown_fstat import kernels
assert kernels.log_profiles(np.array([[[1.0, 0], [0, 1], [3, 4]]]))[0] == 12.5
print(sum(kernels.log_profiles.stats.cache_hits.values()))
"""


@pytest.mark.parametrize(("writable", "hits"), [("install", 1), ("home", 1), ("nothing", 0)])
def test_kernels_are_cached_where_possible_and_work_regardless(tmp_path, writable, hits):
    """Files stand where the cache folders would go, because permissions do not stop root."""
    package = tmp_path / "bilby_ringdown_fstat"
    shutil.copytree(events.ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    if writable != "install":
        (package / "kernels" / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if writable == "home" else home.touch()
    environment = {key: value for key, value in os.environ.items() if key not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    for expected in (0, hits):
        output = subprocess.check_output(
            [sys.executable, "-c", CALL], cwd=tmp_path, env=environment | {"HOME": str(home)}
        )
        assert int(output) == expected
