"""From files and arrays to series and sequences, and finished networks applied to them."""
