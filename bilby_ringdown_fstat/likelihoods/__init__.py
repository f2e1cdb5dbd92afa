"""The bilby likelihoods, and the priors that they accept."""
