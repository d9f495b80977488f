"""The command line: from words to a job, and from its end to an exit status."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from matrix.cli.options import parser_of_commands
from matrix.model.errors import UserError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if words[:1] == ["check"] and "--" in words else len(words)
    arguments = parser_of_commands().parse_args(words[:end], argparse.Namespace(script_arguments=words[end + 1 :]))
    gc.set_threshold(1_000_000)  # records hold no cycles, and looking for them would take a third of the time
    atexit.register(gc.freeze)  # which spares the last look, as Python ends
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII terminal
    try:
        status: int = arguments.job(arguments) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        said = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print("error:", said, file=sys.stderr)
        return 2
    return status
