"""The command line's entry point, which parses the arguments, runs the command and returns its exit status."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from matrix.cli.options import build_parser
from matrix.model.errors import UserError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if words[:1] == ["check"] and "--" in words else len(words)
    arguments = build_parser().parse_args(words[:end], argparse.Namespace(script_arguments=words[end + 1 :]))
    # Collect garbage rarely. Our records hold no cycles, and searching for them would take a third of the time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # Skip garbage collection at exit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII terminal cannot print Chinese.
    try:
        status: int = arguments.job(arguments) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader of our output, such as `head`, has stopped.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        said = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print("error:", said, file=sys.stderr)
        return 2
    return status
