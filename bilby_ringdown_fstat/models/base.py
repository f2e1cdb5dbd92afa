"""What every model is: parameters to complex frequencies and detector responses."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..modes import Mode
from .parameters import Columns

POLARIZATIONS = np.eye(2)  # the antenna patterns of two ideal detectors, which at psi = 0 record h+ and hx


class Model:
    """Detector d records Re sum_k response[d, k] A_k exp(i phi_k) exp(i omega_k t), with t from the start."""

    modes: tuple[Mode, ...]
    term_modes: list[Mode]  # the mode that each term belongs to
    names: list[str]  # the columns that a call takes
    amplitude_names: list[str]  # A and phi of each term in turn, which follow `names` in the likelihood's columns
    defaults: dict[str, float]

    def __call__(self, values: Array) -> tuple[Array, Array]:
        """omega = 2 pi f + i / tau (points, terms) and response (points, detectors, terms)."""
        raise NotImplementedError

    def terms_of(self, mode: Mode) -> slice:
        """The places of a mode's terms."""
        first = self.term_modes.index(mode)
        return slice(first, first + self.term_modes.count(mode))

    def excitation(self, values: Array) -> tuple[Array, Array]:
        """omega, and the response times A exp(i phi). The columns are `names` and then `amplitude_names`."""
        omega, response = self(values)
        amplitudes = values[:, len(self.names) :: 2] * np.exp(1j * values[:, len(self.names) + 1 :: 2])
        return omega, amplitudes[:, None] * response

    def strain(self, parameters: Mapping[str, Any], times: Array, omega: Array | None = None) -> Array:
        """(..., detectors, times) strain, at evenly spaced seconds after the start. `omega` replaces the model's."""
        values, shape = Columns(self.names + self.amplitude_names, self.defaults)(parameters)
        own, phasors = self.excitation(values)
        omega = own if omega is None else omega.reshape(own.shape)
        step = (times[-1] - times[0]) / max(len(times) - 1, 1)
        strain = damped_series(omega, phasors * np.exp(1j * omega[:, None] * times[0]), step, len(times))
        return strain.reshape(*shape, *strain.shape[1:])


def damped_series(omega: Array, phasors: Array, step: float, count: int) -> Array:
    """(points, detectors, count) values of Re sum_k phasors[d, k] exp(i omega_k n step).

    With n = a width + b it is a product of two small matrices, which takes only 2 sqrt(count) exponentials.
    """
    width = math.isqrt(count - 1) + 1
    steps = 1j * step * omega[:, None, :] * np.arange(width)[:, None]
    coarse = (phasors[:, :, None] * np.exp(width * steps)[:, None]).reshape(len(omega), -1, omega.shape[1])
    series = coarse.view(float) @ np.exp(steps.conj()).view(float).transpose(0, 2, 1)
    return series.reshape(*phasors.shape[:2], -1)[..., :count]
