"""Making an analysis's inputs: an ini file, or the surrogate."""
