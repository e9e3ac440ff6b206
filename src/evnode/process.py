"""Settings for a whole process, as it starts."""

import ctypes
import gc
import os
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def start_lean() -> None:
    """Until `settle`, the garbage collector does not search the libraries as they load."""
    gc.disable()


def settle() -> None:
    """What has been loaded stays, so searching it for garbage would only stall the process now and then."""
    gc.freeze()
    gc.enable()
    if hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
        # Otherwise glibc returns each packet's memory to the kernel, and faults it in again for the next.
        libc.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)


def use_our_dds_profile() -> None:
    """Unless the user has given one."""
    if not (os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE") or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()):
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fast_repair.xml")))
