"""What ini files name: priors, generated parameters and source models."""
