"""The class for `analysis-input-class`."""

from functools import cached_property
from pathlib import Path
from typing import Any

from bilby.gw.detector import InterferometerList
from bilby_pipe.data_analysis import DataAnalysisInput

from ..kernels.carried import unpack
from ..storage import clear_drafts, digest, replacing, save_result
from .options import ARMS
from .stage import Stage


class RingdownAnalysisInput(Stage, DataAnalysisInput):
    """Saves the result in one step. bilby writes it in place, twice, so a killed job can leave half of one."""

    result_format: str | bool

    @cached_property
    def interferometers(self) -> Any:
        """bilby_pipe goes by the names in `detectors`, and so would drop a triangle's three."""
        names = [arm for name in self.detectors for arm in ARMS.get(name, [name])]
        return InterferometerList([ifo for ifo in self.data_dump.interferometers if ifo.name in names])

    def get_likelihood_and_priors(self) -> tuple[Any, Any]:
        """dynesty would resume any checkpoint with this label, even that of another analysis in a reused outdir."""
        unpack(getattr(self.data_dump.interferometers, "ringdown_kernels", {}), Path(self.result_directory, ".kernels"))
        likelihood, priors = super().get_likelihood_and_priors()
        record, identity = Path(self.result_directory, f".{self.label}_identity"), digest(likelihood.identity())
        if record.exists() and record.read_text(encoding="utf-8") != identity:
            Path(self.result_directory, f"{self.label}_resume.pickle").unlink(missing_ok=True)
        with replacing(record) as draft:
            draft.write_text(identity, encoding="utf-8")
        return likelihood, priors

    def run_sampler(self) -> None:
        path = Path(self.result_directory, f"{self.label}_result.{self.result_format}")
        clear_drafts(path.parent, of=path)
        extension, self.result_format = self.result_format, False
        try:
            super().run_sampler()
        finally:
            self.result_format = extension
        save_result(self.result, path)
