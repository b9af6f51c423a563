"""Training and scoring, the worker loop and its supervisor."""
