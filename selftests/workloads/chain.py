# SPDX-License-Identifier: GPL-2.0-only
"""A known chain, in a thread: through a coroutine, a generator and C. Runs for argv[1] seconds."""
import ctypes
import os
import sys
import threading
import time

bridge = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "bridge.so"))


def spin(total=0):
    for i in range(5000000): total += i  # at spin


class Gauge:
    def innerλ(self):
        spin()  # at inner


callback = ctypes.CFUNCTYPE(None)(Gauge().innerλ)


def produce():
    yield bridge.call_back(callback)  # at produce


async def outer():
    list(produce())  # at outer


def main():
    print(f"ready {os.getpid()}", flush=True)
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        try:
            outer().send(None)  # at main
        except StopIteration:
            pass


threading.Thread(target=main).start()
