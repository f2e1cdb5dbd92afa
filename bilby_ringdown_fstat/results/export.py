"""A result as ArviZ's DataTree. It needs the extra `arviz`."""

from typing import Any

import numpy as np

from ..data.covariance import MOST_WHITENED
from ..errors import RingdownError
from .averaged import is_averaged
from .evidence import full_log_bayes_factor
from .stored import description, stored_segments, whitened

_MOST_VALUES = 20_000_000  # of the pointwise likelihood


def to_inference_data(result: Any) -> Any:
    """The posterior as one chain, with the whitened strain and each whitened sample's ln L, for LOO.

    The posterior is thinned if that table would have over 20 million values, and left without it above 4096 samples.
    So is an average over sources, each of which has other data.
    """
    try:
        import arviz
    except ImportError:
        raise RingdownError("The export needs ArviZ: install this package with its extra, `[arviz]`.") from None
    described, posterior = description(result), result.posterior
    sizes = [segment.count for segment in stored_segments(result)]
    groups: dict[str, Any] = {}
    axes: dict[str, Any] = {}
    if sizes[0] <= MOST_WHITENED and not is_averaged(result):
        posterior = posterior.sample(min(len(posterior), _MOST_VALUES // sum(sizes)), random_state=0)
        white = whitened(result, posterior)
        data = np.array([each.data for each in white.values()])
        residuals = data - np.stack([each.waveforms for each in white.values()], axis=1)
        groups = {
            "observed_data": {"whitened_strain": data},
            "log_likelihood": {"whitened_strain": -0.5 * (residuals[None] ** 2 + np.log(2 * np.pi))},
        }
        axes = {"coords": {"detector": list(white)}, "dims": {"whitened_strain": ["detector", "time_index"]}}
    columns = {name: column.to_numpy()[None] for name, column in posterior.select_dtypes("number").items()}
    statistics = {"log_likelihood_ratio": columns.pop("log_likelihood"), "log_prior": columns.pop("log_prior")}
    attributes = {"log_bayes_factor": full_log_bayes_factor(result), "log_bayes_factor_err": result.log_evidence_err}
    attributes |= {name: str(value) for name, value in described["settings"].items()}
    groups |= {"posterior": columns, "sample_stats": statistics}
    return arviz.from_dict(groups, attrs={"posterior": attributes}, **axes)
