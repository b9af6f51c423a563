"""Show a run: the drawing of a network, the report, and the live page."""
