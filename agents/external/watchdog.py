"""Ends an engine, with all that it started, on the first byte of input or once its owner is gone.

It runs as a program of its own, `watchdog.py PID`, because an owner that is killed can end nothing itself.
"""

import contextlib
import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    sys.stdin.buffer.read(1)
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", sys.argv[1]], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(int(sys.argv[1]), signal.SIGKILL)
