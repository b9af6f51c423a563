"""Genomes as arrays, the rules they keep, and the edits that breeding is made of."""
