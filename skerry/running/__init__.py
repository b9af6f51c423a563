"""One run, from what the user asked for to the result."""
