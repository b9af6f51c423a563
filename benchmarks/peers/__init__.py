"""The tools that skerry is measured against, each at its best settings."""
