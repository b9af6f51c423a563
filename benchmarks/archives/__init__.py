"""Pareto fronts against pymoo, and repertoires against pyribs."""
