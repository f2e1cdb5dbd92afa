"""The class for `main-input-class`: it checks an ini file before a DAG is built, and fills in our other hooks."""

import os
import re
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from bilby_pipe.input import Input
from bilby_pipe.job_creation.bilby_pipe_dag_creator import get_detectors_list, get_trigger_time_list
from bilby_pipe.main import MainInput
from bilby_pipe.utils import BilbyPipeError, get_command_line_arguments

from ..data.sources import read_sources
from ..errors import RingdownError
from ..likelihoods.options import refuse_options
from ..likelihoods.placement import NEEDS_OUR_SAMPLER
from ..samplers.plugin import NAME
from ..samplers.registry import SAMPLERS
from ..settings import Settings
from . import precompiled
from .options import (
    HOOKS,
    adopt,
    check_analysis,
    check_options,
    likelihood_class,
    likelihood_options,
    option_dict,
    strain_files,
)
from .priors import RingdownPriorDict

_REPORT = "job report $RESULT"
_USE_THE_REPORT = "The DAG's last job writes a report with the ringdown's figures."
_UNSUITABLE = {
    "create_summary": "PESummary would take the result for a binary's, and publish spins that were never measured. "
    "Run `summarypages --webdir FOLDER --samples RESULT` on it instead.",
    "plot_corner": f"it asks for a binary's parameters. {_USE_THE_REPORT}",
    "plot_waveform": f"it draws a full signal. {_USE_THE_REPORT}",
    "plot_skymap": "the ringdown does not measure the sky position.",
    "plot_calibration": "the ringdown does not measure the calibration.",
    "reweighting_configuration": "it cannot change a ringdown's settings or integrated priors. Run the other analysis.",
}


def _check_words(arguments: Any) -> None:
    """bilby_pipe writes these into submit files as they are, where they would be split or expanded."""
    for word in (arguments.label, os.path.relpath(arguments.outdir), *get_command_line_arguments()[1:]):
        if re.search(r"""[\s"'$]""", word):
            raise RingdownError(
                f"bilby_pipe cannot pass {word!r} to HTCondor. Keep spaces, quotes and $ out of label, outdir and "
                "the command line; other options may have them in the ini file."
            )


def _check(arguments: Any) -> tuple[Settings, list[Path]]:
    """Returns the settings, and the user's files that the jobs need, and that bilby_pipe does not know of."""
    for name, reason in _UNSUITABLE.items():
        if getattr(arguments, name):
            raise RingdownError(f"Remove {name.replace('_', '-')}: {reason}")
    check_analysis(arguments)
    if arguments.accounting and "." not in arguments.accounting:
        raise RingdownError("bilby_pipe needs an accounting tag with a dot in it, such as ligo.dev.o4.cbc.pe.bilby.")
    options = likelihood_options(arguments)
    ringdown = options.pop("ringdown", None)
    del options["time_reference"]
    lookup = options.pop("calibration_lookup_table")
    refuse_options(options)
    settings = likelihood_class(arguments).read_settings(ringdown).of_one_analysis()
    if settings.sources:
        read_sources(Path(settings.sources))
    if (settings.sources or arguments.calibration_model or lookup) and arguments.sampler != NAME:
        raise RingdownError(NEEDS_OUR_SAMPLER)
    return settings, [*settings.files(), *(Path(file) for file in lookup.values() if Path(file).is_file())]


def _list_strain_files(arguments: Any) -> None:
    """bilby_pipe would take a pattern or a mistyped path for a frame type, and ask a server for it."""
    given = option_dict(arguments, "data_dict")
    found = {name: list(map(str, strain_files(arguments, name))) for name in given if "://" not in str(given[name])}
    if any(files != np.ravel(given[name]).tolist() for name, files in found.items()):
        arguments.data_dict = str(given | found)


def _read_priors(arguments: Any) -> RingdownPriorDict | None:
    """A slip in them would otherwise show only in the generation job. None if they are of another class."""
    inputs = Input(arguments, [], print_msg=False)
    inputs.prior_dict, inputs.prior_file = arguments.prior_dict, arguments.prior_file
    ours = arguments.default_prior == HOOKS["default_prior"]
    return RingdownPriorDict(inputs.prior_dict, inputs.prior_file) if ours else None


class _Refusal(RingdownError, SystemExit):
    """bilby_pipe catches nothing. Python prints this kind of error's message alone, without a traceback."""


class RingdownMainInput(MainInput):
    """Refuses the stock options that cannot work for a ringdown, and ends the DAG with the report."""

    additional_transfer_paths: list[str]

    def __init__(self, args: Any, unknown_args: Any, perform_checks: bool = True) -> None:
        try:
            self._set_up(args, unknown_args, perform_checks)
        except (ValueError, BilbyPipeError, OSError) as error:
            refusal = _Refusal(str(error))
            refusal.code = f"bilby_pipe: {error}"
            raise refusal from error

    def _set_up(self, args: Any, unknown_args: Any, perform_checks: bool) -> None:
        check_options(args, list(unknown_args))
        adopt(args)
        settings, paths = _check(args)
        files = [str(path) for path in paths]
        _list_strain_files(args)
        priors = _read_priors(args)
        if perform_checks and not args.local:
            _check_words(args)
        if args.single_postprocessing_executable is None:
            args.single_postprocessing_executable, args.single_postprocessing_arguments = "bilby_ringdown", _REPORT
        if files:
            args.additional_transfer_paths = list(
                dict.fromkeys(filter(None, (args.additional_transfer_paths or []) + files))
            )
        super().__init__(args, unknown_args, perform_checks)
        if self.sampler in SAMPLERS:
            SAMPLERS[self.sampler].checked_options(dict(self.sampler_kwargs))
        # Not in `args`, from which the complete ini file is written, since that may outlive this outdir.
        kernels = Path(self.submit_directory, precompiled.NAME).absolute()
        self.additional_transfer_paths = [*self.additional_transfer_paths, str(kernels)]
        if perform_checks:
            wanted = priors is not None and not self.run_local
            precompiled.send(precompiled.rehearsed(likelihood_class(args), settings, priors) if wanted else {}, kernels)
        if perform_checks and self.n_parallel > 1 and (self.transfer_files or self.osg) and not self.run_local:
            self._announce_merged_results()

    def _announce_merged_results(self) -> None:
        """bilby_pipe sends a post-processing job only the files that exist while it builds the DAG."""
        for (index, time), detectors in product(enumerate(get_trigger_time_list(self)), get_detectors_list(self)):
            stem = f"{self.label}_data{index}_{time}_generation".replace(".", "-").replace("generation", "analysis")
            Path(self.result_directory, f"{stem}_{''.join(detectors)}_merge_result.{self.result_format}").touch()
