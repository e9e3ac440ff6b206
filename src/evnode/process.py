"""Settings for a whole process, as it starts."""

import ctypes
import gc
import os
from pathlib import Path

from evstream.resources import cache_folder, is_writable, user_path

DDS_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def start_lean() -> None:
    """Until `settle`, the garbage collector does not search the libraries as they load."""
    gc.disable()
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(1 << 26))  # A small JPEG may claim gigabytes.


def settle() -> None:
    """What has been loaded stays, so searching it for garbage would only stall the process now and then."""
    gc.freeze()
    gc.enable()
    if hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
        # Otherwise glibc returns each packet's memory to the kernel, and faults it in again for the next.
        libc.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)


def find_a_place_for_logs() -> None:
    """ROS does not start where it cannot write its log."""
    usual = os.environ.get("ROS_LOG_DIR") or f"{os.environ.get('ROS_HOME') or '~/.ros'}/log"
    if not is_writable(user_path(usual)):
        os.environ["ROS_LOG_DIR"] = str(cache_folder() / "log")


def use_our_dds_profile() -> None:
    """Unless the user has given one."""
    files = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
    if any(map(os.environ.get, DDS_PROFILE_VARIABLES)) or any(Path(name).exists() for name in files):
        return
    # Fast DDS 3, from Kilted on, renamed the variable and refuses a whole profile for one old tag.
    is_third = os.environ.get("ROS_DISTRO", "jazzy") not in ("humble", "iron", "jazzy")
    profile = Path(__file__).with_name("fast_repair_3.xml" if is_third else "fast_repair.xml")
    os.environ[DDS_PROFILE_VARIABLES[is_third]] = str(profile)
