"""Data as users hold it, taken apart into columns and turned into the values of input neurons."""
