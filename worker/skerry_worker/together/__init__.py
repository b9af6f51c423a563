"""Tasks that score a batch of networks in one call."""
