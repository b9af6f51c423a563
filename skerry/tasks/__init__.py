"""The ways to define a task, and the built-in ones."""
