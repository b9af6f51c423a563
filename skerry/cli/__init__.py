"""The `skerry` command. Its modules import the rest only when a command runs."""
