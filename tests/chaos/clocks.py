"""A node's wall clock."""

import functools
import subprocess
import time
from pathlib import Path


@functools.cache
def faketime_library():
    """Preloaded directly, because faketime(1) would stand between us and the front."""
    faketime = Path(__file__).parent.parent / "support" / "faketime"
    return subprocess.check_output([faketime, "-f", "+0", "printenv", "LD_PRELOAD"],
                                   text=True).strip()


class Clock:
    offset = 0
    environment = {}

    def read(self):
        return time.time() + self.offset

    def clean_up_after(self, pid):
        pass


class SkewedClock(Clock):
    """Its offset is in a file, so that it can jump under a running wrapper."""

    def __init__(self, path, offset):
        self.path = path
        self.environment = {"LD_PRELOAD": faketime_library(), "FAKETIME_TIMESTAMP_FILE": str(path),
                            "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        self.set(offset)

    def set(self, offset):
        draft = self.path.with_suffix(".draft")
        draft.write_text(f"{offset:+d}\n")
        draft.replace(self.path)
        self.offset = offset

    def clean_up_after(self, pid):
        """The library leaves these when its process is killed."""
        for name in f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}":
            Path("/dev/shm", name).unlink(missing_ok=True)
