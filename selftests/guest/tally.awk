# SPDX-License-Identifier: GPL-2.0-only
# Counts the test cases in one suite's log from run_kselftest.sh, which prefixes a program's own
# lines with "# ". Prints "passed|failed|skipped SUITE: WHAT" for each, and before a failure
# "said LINE" for the last lines that the case printed.
#   suite      its name
#   programs   the programs that were to run
#   status     the exit status of the run as a whole

function verdict(outcome, what)
{
	print outcome, suite ": " what
}

function repeat_last_lines(i)
{
	for (i = said > 12 ? said - 12 : 0; i < said; i++)
		print "said", substr(lines[i], 3, 400)
}

/^# # +RUN / {
	said = 0
}

/^# / && !/^# # +RUN / && !/^# (not )?ok [0-9]+ / {
	lines[said++] = $0
}

/^# selftests: ksonde: / {
	program = $4
	planned = -1
	seen = failures = 0
}

/^# 1\.\.[0-9]+/ && planned < 0 {
	planned = substr($2, 4) + 0
}

/^# (not )?ok [0-9]+ / {
	seen++
	name = $0
	sub(/^# (not )?ok [0-9]+ /, "", name)
	if ($2 == "not" || / # XPASS/) {
		failures++
		repeat_last_lines()
		verdict("failed", program ": " name)
	} else {
		verdict(/ # SKIP/ ? "skipped" : "passed", program ": " name)
	}
}

/^(not )?ok [0-9]+ selftests: ksonde: / {
	finished[program] = 1
	if (/ # SKIP/ && !seen)
		verdict("skipped", program)
	else if (!seen || seen != planned)
		verdict("failed", program ": ended without a verdict on every case")
	else if ($1 == "not" && !failures)
		verdict("failed", program ": " $NF " after its last case")
}

END {
	count = split(programs, expected)
	for (i = 1; i <= count; i++)
		if (!(expected[i] in finished))
			verdict("failed", expected[i] ": no verdict")
	if (status != 0)
		verdict("failed", "the run itself failed; the end of its log says why")
}
