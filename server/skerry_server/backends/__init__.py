"""The ways to get trials scored: in this process, by workers, or on an executor."""
