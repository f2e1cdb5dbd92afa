"""An example for the `spectrum` setting: a remnant with a small electric charge."""


def spectrum(mode, frequency, damping_time, charge):
    """Kerr's frequency (Hz) and damping time (s), shifted to first order in the squared charge-to-mass ratio.

    This is the light-ring estimate for a slowly spinning black hole, in which every mode shifts alike: the ring's
    orbital frequency rises by charge^2 / 6, and its rate of divergence by charge^2 / 18.
    """
    return frequency * (1 + charge**2 / 6), damping_time / (1 + charge**2 / 18)
