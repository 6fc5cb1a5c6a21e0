# SPDX-License-Identifier: GPL-2.0-only
"""A known chain, in a thread: through a coroutine, a generator and C. argv[1] spins are a round."""
import ctypes
import os
import sys
import threading

bridge = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "bridge.so"))
spins = 1


def spin(total=0):
    for i in range(spins): total += i  # at spin


class Gauge:
    def innerλ(self):
        spin()  # at inner


callback = ctypes.CFUNCTYPE(None)(Gauge().innerλ)


def produce():
    yield bridge.call_back(callback)  # at produce


async def outer():
    list(produce())  # at outer


def main():
    global spins
    is_ready = False
    while True:
        try:
            outer().send(None)  # at main
        except StopIteration:
            if not is_ready:
                is_ready, spins = True, int(sys.argv[1])
                print(f"ready {os.getpid()}", flush=True)


threading.Thread(target=main).start()
