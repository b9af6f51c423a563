"""The `skerry` command, and `python -m skerry`."""

import io
import signal
import sys


def main() -> None:
    # Until a run begins there is nothing to save, and Python would wait for the compiler.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    from skerry.cli.main import main as run_command
    from skerry_common.streams import outlast_readers

    outlast_readers("stderr")
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe may take only a code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    run_command()


if __name__ == "__main__":
    main()
