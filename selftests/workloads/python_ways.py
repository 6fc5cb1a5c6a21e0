# SPDX-License-Identifier: GPL-2.0-only
"""What the tests of Python's frames ask for: argv[1] is a function below, and the rest its numbers."""
import os
import sys
import time


def save(times):
    for _ in range(times):
        os.getppid()  # at save


def nap():
    time.sleep(0.2)  # at nap


def serve(times):
    save(times)  # at serve
    nap()


def persist():
    while True:
        serve(1)


def churn(count):
    """The Nth call is from line 2 + N % 50 of fN, whose memory the last function had."""
    for number in range(count):
        space = {"os": os}
        gap = "\n" * (number % 50)
        exec(f"def f{number}():\n{gap} os.getppid()", space)
        space[f"f{number}"]()
        space.clear()


def brief(milliseconds):
    while time.process_time() < milliseconds / 1000:
        sum(number * number for number in range(1000))


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        save(1)


def forge(seconds):
    """Has C code scribble on all that leads to this frame's name, and put it right again."""
    import ctypes

    def word(address):
        return ctypes.c_uint64.from_address(address).value

    scribbler = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "scribbler.so"))
    objects = []
    for find in ctypes.pythonapi.PyThreadState_Get, ctypes.pythonapi.PyInterpreterState_Get:
        find.restype = ctypes.c_uint64
        objects.append(find())
    frame = sys._getframe()
    code = frame.f_code
    objects += [word(id(frame) + 24), word(id(code) + 136)]
    objects += map(id, (code, type(code), code.co_qualname, code.co_filename))
    print(f"ready {os.getpid()}", flush=True)
    scribbler.scribble((ctypes.c_uint64 * len(objects))(*objects), len(objects), seconds,
                       int(os.environ.get("KSONDE_SEED", 1)))


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
