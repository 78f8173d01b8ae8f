"""Ingest the documents of an imaginary ferry line into ./demo, and ask three questions."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

FERRY = os.path.relpath(Path(__file__).parent / "ferry")

COMMANDS = [
    ["ingest", FERRY],
    # The answer is on a scanned page.
    ["recall", "How do I know that sailings have started again after fog?", "-n", "1"],
    # Vietnamese, typed without diacritics.
    ["recall", "tre em co phai mua ve khong", "-n", "1"],
    # No passage answers this alone: the timetable names the boat, and a contract names its yard.
    ["recall", "Who does the repairs for the night crossing?", "-n", "2"],
]


def main() -> int:
    for command in COMMANDS:
        arguments = [*command, "--store", "demo"]
        print(f"$ spindle {shlex.join(arguments)}", flush=True)
        if status := subprocess.call([sys.executable, "-m", "spindle", *arguments]):
            return status
        print(end="\n" * (command[0] == "ingest"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
