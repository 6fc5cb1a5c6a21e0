# SPDX-License-Identifier: GPL-2.0-only
# Checks that includes run one way: awk -f layers.awk docs/architecture.md SOURCE...
# The order is that of the page's tables of folders, and the exceptions are in the table after them.

function names_in(cell, names) {
	gsub(/[ `]/, "", cell)
	return split(cell, names, ",")
}

# A name is a folder, or files by their stem: "netlink*.c" also stands for netlink.h.
function add_part(side, name,    pattern) {
	pattern = name
	sub(/\.[ch]$/, "[.][ch]$", pattern)
	sub(/\*/, "[^/]*", pattern)
	parts++
	part_name[parts] = side name
	part_pattern[parts] = "^" side pattern
	part_row[parts] = FNR
}

function part_of(path,    part) {
	for (part = 1; part <= parts; part++)
		if (path ~ part_pattern[part])
			return part
	return 0
}

function complain(place, text) {
	print place ": " text > "/dev/stderr"
	failed = 1
}

NR == FNR {
	page = FILENAME
	if (!/^\|/) {
		table = ""
		next
	}
	split($0, cells, "|")
	count = names_in(cells[2], names)
	if (table == "") {
		table = names[1]
	} else if (cells[2] !~ /`/) {
		next
	} else if (table ~ /^(module|userspace)\/$/) {
		for (i = 1; i <= count; i++)
			add_part(table, names[i])
	} else if (table == "Exception") {
		count = names_in(cells[3], headers)
		for (i = 1; i <= count; i++)
			allowed[names[1] " includes " headers[i]] = FNR
	}
	next
}

FNR == 1 {
	side = substr(FILENAME, 1, index(FILENAME, "/"))
	user = part_of(FILENAME)
	seen[user] = 1
	if (!user && side != "include/")
		complain(FILENAME, "no row of " page " has this file")
}

/^#[ \t]*include "/ {
	split($0, quoted, "\"")
	used = part_of(side quoted[2])
	edge = FILENAME " includes " quoted[2]
	if (edge in allowed)
		seen[edge] = 1
	else if (!used || quoted[2] ~ /\.\.\//)
		complain(FILENAME ":" FNR, "no row of " page " has " side quoted[2])
	else if (user && used != user && part_row[used] <= part_row[user])
		complain(FILENAME ":" FNR, part_name[used] " is not below " part_name[user] " in " page)
}

# A part without C files, such as packaging/, only has to exist.
END {
	for (part = 1; part <= parts; part++)
		if (!(part in seen) && system("test -e " part_name[part]))
			complain(page ":" part_row[part], "there is no " part_name[part])
	for (edge in allowed)
		if (!(edge in seen))
			complain(page ":" allowed[edge], "it is no longer so that " edge)
	exit failed
}
