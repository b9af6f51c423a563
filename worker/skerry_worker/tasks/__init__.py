"""The kinds of task, and how each scores a genome."""
