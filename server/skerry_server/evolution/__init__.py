"""A run without its I/O: islands, their judges, and the totals that adds them up."""
