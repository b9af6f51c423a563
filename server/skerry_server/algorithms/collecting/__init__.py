"""Searches that fill an archive: a Pareto front, or the best network of each behaviour."""
