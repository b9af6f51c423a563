"""`auto` for tasks that train by gradients."""
