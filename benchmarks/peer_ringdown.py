"""Time the `ringdown` package's aligned model on arrays from sampler_speed.py. It runs in its own environment.

Its defaults are kept: marginalised amplitudes, NUTS with a dense mass matrix, 4 chains of 1000 + 1000.
Tracing and compiling are subtracted, and it does not draw amplitudes.
"""

import json
import sys
import time

import arviz
import jax
import numpy as np
import numpyro
from ringdown.model import make_model

jax.config.update("jax_enable_x64", True)
compiling = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compiling.append(seconds) if event.startswith("/jax/core/compile") else None
)
data, unit = np.load(sys.argv[1]), 1e-21
modes = [(1, -2, 2, 2, 0), (1, -2, 2, 0, 0)]
model = make_model(modes, a_scale_max=5e-20 / unit, m_min=100, m_max=500, cosi_min=-1, cosi_max=1)
kernel = numpyro.infer.NUTS(model, dense_mass=True)
sampler = numpyro.infer.MCMC(kernel, num_warmup=1000, num_samples=1000, num_chains=4, chain_method="sequential")
start = time.perf_counter()
sampler.run(jax.random.PRNGKey(0), data["times"], data["strain"] / unit, data["factors"] / unit, *data["antenna"].T)
chains = {name: np.array(values) for name, values in sampler.get_samples(group_by_chain=True).items()}
seconds = time.perf_counter() - start - sum(compiling)
effective = min(float(arviz.ess(chains[name])) for name in ("m", "chi"))
print(json.dumps(dict(seconds=seconds, effective=effective, mass=float(np.median(chains["m"])))))
