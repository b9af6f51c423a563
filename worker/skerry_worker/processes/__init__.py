"""The processes that score, and the supervisor that keeps them going."""
