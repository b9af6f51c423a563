"""The run loop, and what comes after it."""
