"""Keeping the best network in each niche: of size, of behaviour, or on a Pareto front."""
