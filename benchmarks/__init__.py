"""Benchmarks, one script per subject: `python -m benchmarks.NAME`."""
