"""A network in forms that run without skerry."""
