"""Conditioning: from bilby's interferometers to the analysed samples and their covariance."""
