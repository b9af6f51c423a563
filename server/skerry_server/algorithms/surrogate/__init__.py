"""The search for functions that show every network the same inputs."""
