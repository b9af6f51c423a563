"""Fitting a small network's outputs to targets, to many digits."""
