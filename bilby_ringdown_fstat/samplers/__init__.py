"""Sampling in batches: the algorithm, free of bilby, and the plugin that registers it."""
