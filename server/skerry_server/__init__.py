"""Islands, breeding, dispatch, migration and the run store."""
