"""The test kit, which lives in another folder."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "tests/support"))

from endpoint import Endpoint
from overlap import overlaps
from partition import Backbone, Switch
from resp import ReplyError
from servers import MASTER_NAME, Server, Servers, is_in_sync, wait_until

__all__ = ["MASTER_NAME", "REPOSITORY", "Backbone", "Endpoint", "ReplyError", "Server", "Servers",
           "Switch", "is_in_sync", "overlaps", "wait_until"]
