"""Results that users stored must open, whole, in every later release."""

import json

import bilby
import pytest

from bilby_ringdown_fstat import full_log_bayes_factor
from bilby_ringdown_fstat.cli import main
from tests import events


@pytest.mark.parametrize(
    "path", sorted((events.ROOT / "tests" / "stored").glob("*_result.json")), ids=lambda path: path.stem
)
def test_a_stored_result_opens_and_gives_a_report(path, tmp_path):
    written, result = json.loads(path.read_bytes()), bilby.read_in_result(path)
    assert result.posterior.to_dict("list") == written["posterior"]["content"]
    assert full_log_bayes_factor(result) == written["log_bayes_factor"]
    assert result.priors["final_mass"].maximum == 500
    assert main(["report", str(path), "--outdir", str(tmp_path)]) == 0
    assert f"{written['log_bayes_factor']:.2f} ±" in (tmp_path / "report.html").read_text(encoding="utf-8")
