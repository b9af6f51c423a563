"""What a process that passes many large messages asks of its system."""

import resource
from contextlib import suppress


def prepare_for_traffic() -> None:
    # Once glibc has freed a block this large, it stops giving each message's pages back.
    bytes(30 * 2**20)
    # Each connection and each child process takes file descriptors.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
