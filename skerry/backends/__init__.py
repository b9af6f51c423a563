"""Who scores a run: its own process, worker processes, other hosts or an executor."""
