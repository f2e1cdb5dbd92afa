"""Our samplers, by the names that ini files use."""

from .base import BatchSampler
from .plugin import RingdownBatch
from .tsnpe import RingdownTSNPE

SAMPLERS: dict[str, type[BatchSampler]] = {kind.sampler_name: kind for kind in (RingdownBatch, RingdownTSNPE)}
