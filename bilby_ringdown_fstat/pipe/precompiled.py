"""Kernels for the jobs of a bilby_pipe DAG, which may have no cache in common.

The command that builds the DAG compiles them, and every job is sent that file. A generation job passes on what it used
with its data, so that a pool of other processors compiles once for each trigger at the most.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
from bilby.core.prior import DeltaFunction
from bilby.core.utils import logger
from bilby.gw.detector import InterferometerList

from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.placement import is_time_or_calibration
from ..settings import Settings
from ..storage import replacing
from .generation import generate_ringdown_parameters

NAME = "ringdown_kernels.zip"  # in the DAG's `submit` folder
_PEAK, _SECONDS, _RATE = 1.4e9, 16, 4096  # of the stand-in strain


def kernels_of(likelihood: RingdownLikelihood) -> dict[str, bytes]:
    """Those that its analysis and its report need."""
    from ..kernels.carried import pack

    generate_ringdown_parameters(pd.DataFrame([likelihood.warm_up()]), likelihood)
    return pack()


def rehearsed(kind: type[RingdownLikelihood], settings: Settings, priors: Any) -> dict[str, bytes]:
    """The same before any strain is read. The model and priors choose the kernels, so silence serves as data.

    An analysis that cannot be built on it gets none. Its jobs then compile, or say what is wrong with the real data.
    """
    silent = InterferometerList(["H1"])
    for name in list(filter(is_time_or_calibration, priors)):
        del priors[name]
    priors.update(geocent_time=DeltaFunction(_PEAK), ra=DeltaFunction(0.0), dec=DeltaFunction(0.0))
    logger.disabled, before = True, logger.disabled
    try:
        silent.set_strain_data_from_zero_noise(_RATE, _SECONDS, _PEAK - _SECONDS / 2)
        alone = replace(settings, sources=None, noise_check=False)
        return kernels_of(kind(interferometers=silent, priors=priors, ringdown=alone))
    except Exception:  # a user's class or function may ask anything of its data
        return {}
    finally:
        logger.disabled = before


def send(kernels: dict[str, bytes], path: Path) -> None:
    """Write the file for the jobs."""
    with replacing(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        for name, content in kernels.items():
            archive.writestr(name, content)


def receive(outdir: Path) -> None:
    """In an HTCondor job, take the kernels from the file, wherever file transfer has left that."""
    if scratch := os.environ.get("_CONDOR_SCRATCH_DIR"):
        from ..kernels.carried import unpack

        for path in (Path(scratch, NAME), outdir / "submit" / NAME):
            with suppress(FileNotFoundError), ZipFile(path) as archive:
                unpack({name: archive.read(name) for name in archive.namelist()}, Path(scratch, "kernels"))
