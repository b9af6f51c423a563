"""Migrants between servers."""
