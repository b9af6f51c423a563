"""The algorithms. They only breed, so each works with every task."""
