"""What every model is: parameters to complex frequencies and detector responses."""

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

    def strain(self, parameters: Mapping[str, Any], times: Array, omega: Array | None = None) -> Array:
        """(..., detectors, times) strain, at `times` in seconds after the start. `omega` replaces the model's own."""
        values, shape = Columns(self.names + self.amplitude_names, self.defaults)(parameters)
        own, response = self(values)
        omega = own if omega is None else omega.reshape(own.shape)
        amplitudes = values[:, len(self.names) :: 2] * np.exp(1j * values[:, len(self.names) + 1 :: 2])
        strain = np.einsum("pdk,pkt->pdt", amplitudes[:, None] * response, np.exp(1j * omega[..., None] * times))
        return strain.real.reshape(*shape, response.shape[1], len(times))
