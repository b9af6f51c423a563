"""Suites of unlike problems. A third of each is sealed: no default is tuned on it."""
