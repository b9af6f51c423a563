"""The export for chips without floating point: quantising a network, and measuring the result."""
