"""A suite of cheap, unlike function tasks, for the search that has only scores."""
