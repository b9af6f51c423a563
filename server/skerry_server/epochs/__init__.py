"""Whole islands in worker processes, for trials that cost less than sending them anywhere."""
