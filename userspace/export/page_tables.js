// SPDX-License-Identifier: GPL-2.0-only
// The table of functions, the selected one's callers, callees and source lines, and the places of waits.
"use strict";

const ROWS_AT_A_TIME = 200;
const FIRST_RELATIVES = 5;
const MOST_LINES = 40;

/** The tables' rows and cells. */
class Rows {
	/**
	 * @param {Analyzer} page
	 * @param {string} id
	 */
	constructor(page, id) {
		this.page = page;
		this.body = part(id);
		this.body.addEventListener("keydown", (event) => this.press(event));
	}

	/**
	 * Redraws, and keeps the keyboard's place in the table.
	 * @param {() => void} fill
	 */
	replace(fill) {
		const focused = this.body.contains(document.activeElement);

		this.body.replaceChildren();
		fill();
		const entry = this.body.querySelector("[aria-selected=true]") ??
			this.body.querySelector("[tabindex]");

		if (entry instanceof HTMLElement) {
			entry.tabIndex = 0;
			if (focused)
				entry.focus();
		} else if (focused) {
			/** @type {HTMLElement | null} */ (document.querySelector("tr[tabindex='0']"))?.focus();
		}
	}

	/** @param {() => void} [action] for a click or Enter */
	add(action) {
		const row = append(this.body, "tr");

		if (action) {
			row.tabIndex = -1;
			row.addEventListener("click", action);
		}
		return row;
	}

	/** @param {string} text */
	note(text) {
		append(this.add(), "td", text, "faint");
	}

	/**
	 * @param {HTMLElement} row
	 * @param {number} weight
	 * @param {number} full the weight that fills the cell's meter
	 */
	cost(row, weight, full) {
		const { profile, sums } = this.page;
		const cell = append(row, "td", weight ? `${formatAmount(profile.data, weight)} ` : "", "cost");

		append(cell, "span", weight ? formatPercent(weight, sums.whole) : "");
		cell.style.setProperty("--share", `${100 * weight / full}%`);
	}

	/**
	 * @param {HTMLElement} row
	 * @param {number} func
	 * @param {boolean} called whether it is ever more than inlined
	 */
	name(row, func, called) {
		const { profile } = this.page;
		const cell = append(row, "td", "", `name ${profile.file(func).kind}`);
		const [, head, offset] = /^([^]*?)(\+0x[0-9a-f]+)?$/.exec(profile.name(func)) ?? [];

		// Where room is short, the offset stays.
		if (offset)
			append(cell, "span", head, "head");
		cell.append(offset ?? head);
		cell.title = profile.name(func);
		if (!called)
			append(cell, "span", " (inlined)", "faint");
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const rows = [...this.body.querySelectorAll("[tabindex]")];
		/** @type {Record<string, number>} */
		const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Enter: 0 };

		if (!(event.key in steps) || isShortcut(event))
			return;
		const at = rows.indexOf(/** @type {Element} */ (event.target)) + steps[event.key];
		const row = /** @type {HTMLElement} */ (rows[Math.max(0, Math.min(rows.length - 1, at))]);

		event.preventDefault();
		row.focus();
		if (event.key === "Enter" || row.hasAttribute("aria-selected"))
			row.click();
	}
}

class FunctionTable {
	/** @param {Analyzer} page */
	constructor(page) {
		this.page = page;
		this.rows = new Rows(page, "function-rows");
		this.limit = ROWS_AT_A_TIME;
		this.column = "self";
		this.descending = true;
		for (const column of Object.keys(this.orders())) {
			part(`by-${column}`).addEventListener("click", () => {
				this.descending = column === this.column ? !this.descending :
					column === "self" || column === "total";
				this.column = column;
				this.render();
			});
		}
	}

	/** @param {number} count of the functions that are not shown */
	offerMore(count) {
		const row = this.rows.add(() => {
			this.limit += 5 * ROWS_AT_A_TIME;
			this.render();
		});

		append(row, "td").colSpan = 2;
		append(row, "td", `${formatCount(count)} more…`, "more");
	}

	/**
	 * Functions are numbered in the order of their names.
	 * @returns {Record<string, (a: number, b: number) => number>} each ascending
	 */
	orders() {
		const { profile, sums: { self, total } } = this.page;

		return {
			self: (a, b) => self[a] - self[b] || total[a] - total[b],
			total: (a, b) => total[a] - total[b] || self[a] - self[b],
			name: (a, b) => a - b,
			file: (a, b) => {
				const first = profile.file(a).name, second = profile.file(b).name;

				return Number(first > second) - Number(first < second) || self[b] - self[a];
			},
		};
	}

	render() {
		const { profile, sums, matches, selected } = this.page;
		const orders = this.orders(), order = orders[this.column], sign = this.descending ? -1 : 1;
		const all = [...sums.total.keys()]
			.filter((func) => sums.total[func] && profile.isCode(func) && (!matches || matches[func]))
			.sort((a, b) => sign * order(a, b));
		const shown = all.filter((func, at) => at < this.limit || func === selected);

		for (const column of Object.keys(orders))
			part(`by-${column}`).parentElement?.setAttribute("aria-sort",
				column !== this.column ? "none" : this.descending ? "descending" : "ascending");
		this.rows.replace(() => {
			for (const func of shown) {
				const row = this.rows.add(() => this.page.select(func));

				row.setAttribute("aria-selected", `${func === selected}`);
				this.rows.cost(row, sums.self[func], sums.whole);
				this.rows.cost(row, sums.total[func], sums.whole);
				this.rows.name(row, func, Boolean(sums.called[func]));
				append(row, "td", profile.file(func).name, "file");
			}
			if (shown.length < all.length)
				this.offerMore(all.length - shown.length);
			if (!all.length)
				this.rows.note(matches ? "No match" : "No samples");
		});
	}

	/** Scrolls the table, and not the page. */
	reveal() {
		const row = this.rows.body.querySelector("[aria-selected=true]");
		const scroller = this.rows.body.closest(".scroller");

		if (!row || !scroller)
			return;
		const { top, bottom, height } = scroller.getBoundingClientRect();
		const box = row.getBoundingClientRect();

		if (box.top < top + 1.4 * box.height || box.bottom > bottom + 1)
			scroller.scrollTop += box.top - top - height / 2;
	}
}

class FunctionDetails {
	/** @param {Analyzer} page */
	constructor(page) {
		this.page = page;
		this.callers = new Rows(page, "callers");
		this.callees = new Rows(page, "callees");
		this.lines = new Rows(page, "lines");
	}

	/**
	 * @param {Rows} rows
	 * @param {Relative[]} relatives
	 * @param {number} limit
	 */
	showRelatives(rows, relatives, limit) {
		const { sums, selected } = this.page;

		rows.replace(() => {
			for (const { func, weight, called } of relatives.slice(0, limit)) {
				const row = rows.add(() => this.page.select(func));

				rows.cost(row, weight, sums.total[selected]);
				rows.name(row, func, called);
			}
			if (relatives.length > limit) {
				const row = rows.add(() => this.showRelatives(rows, relatives, limit + ROWS_AT_A_TIME));

				append(row, "td");
				append(row, "td", `${formatCount(relatives.length - limit)} more…`, "more");
			}
			if (!relatives.length)
				rows.note("None");
		});
	}

	/** The heaviest lines of the selected function, or else of all. */
	hotLines() {
		const { profile: { data }, sums, selected } = this.page;

		return [...sums.line.keys()]
			.filter((at) => sums.line[at] && (selected < 0 || data.lines[at][0] === selected))
			.sort((a, b) => sums.line[b] - sums.line[a])
			.slice(0, MOST_LINES);
	}

	/** @param {number[]} hot */
	listLines(hot) {
		const { profile: { data }, sums } = this.page;

		for (const at of hot) {
			const [func, source, line] = data.lines[at], { path, text } = data.sources[source];
			const row = this.lines.add(() => this.page.select(func));

			this.lines.cost(row, sums.line[at], sums.line[hot[0]]);
			append(row, "td", `${path.split("/").pop()}:${line}`, "place").title = path;
			append(row, "td", text[line]?.trim() ?? data.functions[func][0], "code");
		}
	}

	/**
	 * In the order of the source, among their neighbours.
	 * @param {number[]} hot
	 * @param {number} source
	 */
	listSource(hot, source) {
		const { profile: { data }, sums } = this.page, { text } = data.sources[source];
		const weights = new Map(hot.map((at) => [data.lines[at][2], sums.line[at]]));
		const near = [...weights.keys()].flatMap((line) => [line - 1, line, line + 1]);
		const shown = [...new Set(near)].filter((line) => line in text || weights.has(line));
		const indent = Math.min(...shown.map((line) => (text[line] ?? "").search(/\S/))
			.filter((column) => column >= 0));

		shown.sort((a, b) => a - b).forEach((line, at) => {
			const row = this.lines.add();

			row.classList.toggle("gap", at > 0 && shown[at - 1] !== line - 1);
			this.lines.cost(row, weights.get(line) ?? 0, sums.line[hot[0]]);
			append(row, "td", `${line}`, "number");
			append(row, "td", text[line]?.slice(indent), "code").title = text[line]?.trim() ?? "";
		});
	}

	showLines() {
		const { profile, sums, selected } = this.page, { data } = profile;
		const hot = this.hotLines(), [source, ...others] = new Set(hot.map((at) => data.lines[at][1]));
		const inOneFile = selected >= 0 && hot.length && !others.length;
		const changed = hot.map((at) => data.sources[data.lines[at][1]]).find((file) => file.changed);

		part("lines-title").hidden = selected < 0 && !changed;
		part("lines-title").textContent = (inOneFile ? data.sources[source].path : "Source lines") +
			(changed ? ` (${changed.path.split("/").pop()} is newer than the recording)` : "");
		this.lines.replace(() => {
			if (inOneFile)
				this.listSource(hot, source);
			else if (hot.length)
				this.listLines(hot);
			else if (selected >= 0 && profile.file(selected).kind === "state")
				this.lines.note("A wait has no source line; its callers show where it began");
			else if (selected >= 0 && !sums.self[selected])
				this.lines.note("No sample is in this function's own code");
			else
				this.lines.note("Not known; build with -g, or name debug files with --debug-dir");
		});
	}

	/** @param {number} waited the weight of all waits */
	showWaits(waited) {
		const { profile, sums } = this.page;
		const longest = [...sums.wait.keys()].filter((at) => sums.wait[at])
			.sort((a, b) => sums.wait[b] - sums.wait[a]).slice(0, MOST_LINES);

		part("selected").textContent = part("selected").title = "Where it waited";
		part("selected-cost").textContent = formatCost(sums, waited);
		part("lines-title").hidden = true;
		this.lines.replace(() => {
			for (const at of longest) {
				const [own, call, kind] = profile.data.waits[at];
				const row = this.lines.add(() => this.page.select(own || kind || call));
				// A wait from perf.data has no kind.
				const how = [kind && profile.name(kind).slice(1, -1), call && `in ${profile.name(call)}`]
					.filter(Boolean).join(" ");

				this.lines.cost(row, sums.wait[at], sums.wait[longest[0]]);
				this.lines.name(row, own || kind || call, true);
				append(row, "td", how, "faint how").title = how;
			}
		});
	}

	render() {
		const { profile, sums, selected } = this.page;
		const [known, waited] = [sums.line, sums.wait].map((weights) => weights.reduce((a, b) => a + b, 0));

		part("relatives").hidden = selected < 0;
		if (selected < 0 && waited > known) {
			this.showWaits(waited);
			return;
		}
		part("selected").textContent = part("selected").title =
			selected < 0 ? "Hot source lines" : profile.name(selected);
		part("selected-cost").textContent = selected < 0 ?
			`${formatPercent(known, sums.whole)} of the cost has known lines` :
			`total ${formatCost(sums, sums.total[selected])} · self ${formatCost(sums, sums.self[selected])}`;
		if (selected >= 0) {
			const { callers, callees, recursive } = sums.relatives(selected);

			this.showRelatives(this.callers, callers, FIRST_RELATIVES);
			this.showRelatives(this.callees, callees, FIRST_RELATIVES);
			if (recursive)
				part("selected-cost").append(` · ${formatPercent(recursive, sums.total[selected])} of it recursive`);
		}
		this.showLines();
	}
}
