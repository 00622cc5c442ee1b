"""The machine's memory: how much there is, and giving back what has been freed."""

import ctypes
import os
import sys
from contextlib import suppress

import pyarrow as pa


def release_freed_memory() -> None:
    """Give the memory that Arrow has freed back to the system.

    Its allocator keeps freed blocks for the thread that had them, so the next stage's would come on top.
    """
    pa.default_memory_pool().release_unused()


def machine_memory() -> float:
    """The bytes of memory that this process may use.

    That is the least of the physical memory, the container's limit and the process's, where they can be read.
    """
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    if sys.platform == "win32":
        kilobytes = ctypes.c_ulonglong()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        limits.append(kilobytes.value * 1024)
    with suppress(ValueError, OSError), open("/sys/fs/cgroup/memory.max") as file:
        limits.append(int(file.read()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
