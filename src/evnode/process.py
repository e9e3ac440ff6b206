"""Settings for a whole process, made before it loads its libraries."""

import gc
import os
import sys
from pathlib import Path


def start_lean() -> None:
    """Until the garbage collector is enabled again, it does not search the libraries as they load."""
    gc.disable()
    # numba would load SciPy, if that is there, for functions that no kernel of ours uses.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]


def use_our_dds_profile() -> None:
    """Unless the user has given one."""
    if not (os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE") or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()):
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fast_repair.xml")))
