"""`auto` for forecasts and for sequences."""
