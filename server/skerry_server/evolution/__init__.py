"""A run without its I/O: islands, their judges, and the ledger that adds them up."""
