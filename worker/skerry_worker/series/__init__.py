"""Tasks whose rows follow each other: forecasting, and classifying sequences."""
