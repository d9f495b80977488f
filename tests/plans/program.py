"""A program for the Bin(exec) pathway: program.py MODE INPUT OUTPUT. Negates 16-bit floats."""

import os
import signal
import sys
import time
from pathlib import Path

mode, source, target = sys.argv[1:]
content = bytearray(Path(source).read_bytes())
content[1::2] = bytes(byte ^ 0x80 for byte in content[1::2])
if mode == "crash":
    os.kill(os.getpid(), signal.SIGSEGV)
if mode == "hang":
    time.sleep(1000)
if mode == "refuse":
    sys.exit("no such tiling")
if mode != "lazy":
    Path(target).write_bytes(content[:-2] if mode == "short" else content)
