"""Backpropagation through time on any genome, and the task that trains on examples."""
