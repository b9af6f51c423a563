"""Files, arrays and data frames, read into one kind of table."""
