#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Has a forked worker of PHP-FPM run the script argv[1] with argv[2] as SPINS, and prints its reply."""
import contextlib
import socket
import struct
import subprocess
import sys
import time

BEGIN, PARAMETERS, INPUT, OUTPUT = 1, 4, 5, 6
HEADER = struct.Struct(">BBHHBx")


def record(kind, content=b""):
    return HEADER.pack(1, kind, 1, len(content), 0) + content


def parameter(name, value):
    return struct.pack(">II", len(name) | 1 << 31, len(value) | 1 << 31) + (name + value).encode()


with open("fpm.conf", "w", encoding="ascii") as settings:
    settings.write("error_log = fpm.log\n[pool]\nlisten = fpm.socket\npm = static\n"
                   "pm.max_children = 2\nphp_value[max_execution_time] = 0\n")
server = subprocess.Popen("exec /usr/sbin/php-fpm8* -F -R -p $PWD -y fpm.conf", shell=True)
# The connection is reset if the worker is killed.
with contextlib.suppress(ConnectionResetError):
    client = socket.socket(socket.AF_UNIX)
    while client.connect_ex("fpm.socket") and server.poll() is None:
        time.sleep(0.1)
    request = {"REQUEST_METHOD": "GET", "SCRIPT_FILENAME": sys.argv[1], "SPINS": sys.argv[2]}
    client.sendall(record(BEGIN, struct.pack(">H6x", 1)) +
                   record(PARAMETERS, b"".join(map(parameter, request, request.values()))) +
                   record(PARAMETERS) + record(INPUT))
    reply = client.makefile("rb")
    while header := reply.read(HEADER.size):
        _, kind, _, size, padding = HEADER.unpack(header)
        content = reply.read(size + padding)[:size]
        print(content.decode() if kind == OUTPUT else "", end="", flush=True)
server.terminate()
server.wait()
