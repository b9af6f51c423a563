"""The ground that compiled code stands on: compiling, lanes, randomness."""
