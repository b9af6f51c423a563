"""Show a run: the report, the live page, and a result in a notebook."""
