"""What both ends need: the genome, running a network, what a task is, the messages."""

import sys

__version__ = "0.1.0"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
