"""Compiled simulations, played by packs of networks in lock-step."""
