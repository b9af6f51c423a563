"""Evolve small neural networks, wiring and weights together."""
