"""Parameters to frequencies and amplitudes."""
