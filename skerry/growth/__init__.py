"""Aggregation: teach a finished network new classes, targets or inputs, and keep the old."""
