"""What both ends need: the genome, running a network, what a task is, the messages."""

__version__ = "0.1.0"
