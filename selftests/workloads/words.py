# SPDX-License-Identifier: GPL-2.0-only
"""Everyday work with the standard library, the same in each run: argv[1] rounds of it."""
import collections
import difflib
import io
import json
import sys
import textwrap
import tokenize


def one_round(source):
    tokens = [token.string for token in tokenize.generate_tokens(io.StringIO(source).readline)]
    counts = collections.Counter(token for token in tokens if token.isidentifier())
    lines = textwrap.wrap(json.dumps(counts.most_common(), indent=1))
    return sum(1 for _ in difflib.unified_diff(lines, sorted(lines)))


with open(textwrap.__file__, encoding="utf-8") as file:
    text = file.read()
for _ in range(int(sys.argv[1])):
    one_round(text)
