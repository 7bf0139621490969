"""Keeping the real CLIs off the network. They call their vendors unasked."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

import psutil

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_ORDINARY_ID = 1000
_CLOSED_PORT = "http://127.0.0.1:1"


def is_isolated() -> bool:
    return [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]


def isolate() -> bool:
    """Move this process into a network namespace that has only loopback, and say if it worked.

    Call it before any thread starts. Root becomes an ordinary user there, since Claude Code
    refuses its bypass mode to root.
    """
    if is_isolated() and os.geteuid():
        return True
    uid, gid = os.geteuid(), os.getegid()
    if sys.platform != "linux":
        return False
    try:
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    except OSError:
        return False
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid or _ORDINARY_ID} {uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid or _ORDINARY_ID} {gid} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return True


def dead_end_proxies() -> dict[str, str]:
    """Variables that do the namespace's job where there is none."""
    if is_isolated():
        return {}
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), _CLOSED_PORT)
    proxies["no_proxy"] = "127.0.0.1,localhost"
    return proxies | {name.upper(): value for name, value in proxies.items()}
