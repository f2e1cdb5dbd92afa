"""The class for `analysis-input-class`."""

from pathlib import Path

from bilby_pipe.data_analysis import DataAnalysisInput

from ..storage import save_result


class RingdownAnalysisInput(DataAnalysisInput):
    """Saves the result in one step. bilby writes it in place, twice, so a killed job can leave half of one."""

    result_format: str | bool

    def run_sampler(self) -> None:
        extension, self.result_format = self.result_format, False
        try:
            super().run_sampler()
        finally:
            self.result_format = extension
        save_result(self.result, Path(self.result_directory, f"{self.label}_result.{extension}"))
