# SPDX-License-Identifier: GPL-2.0-only
"""Runs some of CPython's tests, and stops them argv[2] times to write "FROM TO FRAMES" to argv[1]."""
import os
import signal
import sys
import time
import unittest

TESTS = "json generators coroutines functools itertools descr exceptions dataclasses".split()
# This test runs the collector inside a function that is still being entered, which a traceback hides.
HIDES_A_FRAME = "test_handle_frame_object_in_creation"


def stop(_, frame):
    frames = []
    while frame:
        frames.insert(0, f"{frame.f_code.co_qualname}:{frame.f_lineno}")
        frame = frame.f_back
    start = time.monotonic_ns()
    os.getppid()
    # Where the traceback lacks a line or a frame, it has no answer.
    if not any(frame.endswith(":None") or HIDES_A_FRAME in frame for frame in frames):
        moments.append(f"{start} {time.monotonic_ns()} {';'.join(frames)}\n")
    if len(moments) >= int(sys.argv[2]):
        output.writelines(moments)
        output.flush()
        os._exit(0)


moments = []
output = open(sys.argv[1], "w", encoding="utf-8")
signal.signal(signal.SIGVTALRM, stop)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.1, 0.1)
while True:
    unittest.main(module=None, argv=["-", "-q"] + [f"test.test_{name}" for name in TESTS], exit=False)
