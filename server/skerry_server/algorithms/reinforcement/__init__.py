"""Lineages that workers train from rewards, and the evolution above them."""
