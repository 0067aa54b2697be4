"""The quick start with its usual data and with ten times as much, each from an empty cache."""

import os
import subprocess
import sys
import tempfile
import time

from common import EXAMPLES
from timing import header, row

if __name__ == "__main__":
    header("Drives", "Time", "Memory")
    for drives in (4096, 40_960):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "okantk", "run", EXAMPLES / "quickstart.yaml"]
            command += ["--out", folder, "--set", f"data.design.drives={drives}"]
            began, quiet = time.monotonic(), dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
            process = subprocess.Popen(command, env={**os.environ, "OKANTK_CACHE": folder}, **quiet)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The run with {drives} drives failed.")
        gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6 / 1.024)
        row(f"{drives:,}", f"{time.monotonic() - began:.0f} s", f"{gigabytes:.1f} GB")
