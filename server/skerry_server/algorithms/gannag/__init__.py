"""GA-NN-AG: networks laid out in a square, crossed by cutting out a region of it."""
