"""Runs a command under a memory limit, and ends it and all that it started when stdin closes.

A script, so that this holds even if the kernel is killed: `keeper.py BYTES PROGRAM [ARGUMENT…]`.
"""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import threading


def main(memory: int, command: list[str]) -> int:
    # Not the address space, of which Node, Go and Java reserve far more than they use.
    with contextlib.suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"{command[0]} can't be started: {error.strerror}", file=sys.stderr)
        return 127

    def end_group() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)

    def end_with_parent() -> None:
        os.read(0, 1)
        end_group()

    threading.Thread(target=end_with_parent, daemon=True).start()
    code = child.wait()
    end_group()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
