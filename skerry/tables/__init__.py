"""From a user's table to a task: reading it, choosing and encoding columns, splitting rows."""
