"""CMA-ES on the weights of one structure at a time, with restarts and growth."""
