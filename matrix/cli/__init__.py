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

_READER_STOPPED = 128 + signal.SIGPIPE  # A shell reports this for any program whose reader stops.


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if words[:1] == ["check"] and "--" in words else len(words)
    arguments = build_parser().parse_args(words[:end], argparse.Namespace(script_arguments=words[end + 1 :]))
    # Collect garbage rarely. Our records hold no cycles, and searching for them would take a third of the time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # Skip garbage collection at exit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _prepare_output()
    status = 0
    try:
        status = arguments.job(arguments) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _failed("Interrupted.", 130)
    except BrokenPipeError:  # The reader of our output, such as `head`, has stopped.
        return _failed("", status or _READER_STOPPED)
    except UnicodeEncodeError as error:
        line = next((line for line in error.object.splitlines() if error.object[error.start] in line), "")
        return _failed(f"error: a name or argument is not {error.encoding.upper()} text: {line[:200]!a}.", 2)
    except (UserError, OSError) as error:
        said = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        return _failed(f"error: {said}", 2)
    return status


def _prepare_output() -> None:
    """Make every loss of output an error. Python drops what it prints to a closed or an unbuffered, short stream."""
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    elif isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", buffering=1, encoding=sys.stdout.encoding, closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII terminal cannot print Chinese.


def _failed(message: str, status: int) -> int:
    """Print the message and return the status. A stream that fails is given up, or it would fail again at exit."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, message and f"{message}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status
