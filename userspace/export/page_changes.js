// SPDX-License-Identifier: GPL-2.0-only
// The page of a comparison, whose data html_changes.c wrote.
"use strict";

/**
 * @typedef {{name: string, verdict: string, before: string, after: string, amount: string,
 *	share: string}} Change
 * @typedef {Change & {depth: number, width: number, growth: number, left: number}} ChangedCall
 * @typedef {object} ChangesData
 * @property {string} title
 * @property {string} cost
 * @property {{path: string, runs: number, summary: string}[]} sides
 * @property {Change} total
 * @property {(Change & {file: string})[]} functions the greatest change first
 * @property {ChangedCall[]} calls each is followed by all that lies under it
 */

(() => {
	const ROW = 19;
	const MIN_PIXELS = 1;
	const MIN_LABEL_PIXELS = 34;
	const MOST_ROWS = 500;

	/** @type {ChangesData} */
	const data = JSON.parse(String(document.querySelector(".data")?.textContent));
	const input = /** @type {HTMLInputElement} */ (part("search"));
	const ruler = freshContext(document.createElement("canvas"), 1, 1);
	const starts = [0];
	/** @type {ChangedCall | undefined} */
	let zoomed = data.calls[0];
	let selected = "";

	for (const call of data.calls) {
		call.left = starts[call.depth + 1] = starts[call.depth];
		starts[call.depth] += call.width;
	}

	/** @param {Change} change */
	const toneOf = ({ verdict }) => ["grew", "new"].includes(verdict) ? "grew" :
		["shrank", "gone"].includes(verdict) ? "shrank" : "noise";

	/** @param {Change[]} changes */
	function found(changes) {
		const text = input.value.trim();

		return text ? searchNames(text, changes.map(({ name }) => name)) : changes.map(() => true);
	}

	/**
	 * @param {ChangedCall} call
	 * @param {number} left
	 * @param {number} width both in pixels
	 */
	function addFrame(call, left, width) {
		const label = width < MIN_LABEL_PIXELS ? "" : fitLabel(ruler, call.name, width - 8);
		const frame = append(part("calls"), "div", label, toneOf(call));

		Object.assign(frame.style, { left: `${left}px`, width: `${width}px`, top: `${call.depth * ROW}px` });
		// Deepest when one side has twice the other's cost.
		frame.style.setProperty("--depth", `${Math.min(1, 3 * Math.abs(call.growth) / call.width)}`);
		frame.classList.toggle("chosen", call.name === selected);
		frame.addEventListener("mousemove", (event) => showTooltip(event, call.name,
			`${call.before} to ${call.after} with all that it calls\n` +
			`${call.amount} ${call.share} of the total, ${call.verdict}`.trim()));
		frame.addEventListener("click", (event) => {
			if (event.detail > 1)
				return;
			zoomed = call;
			selected = call.name;
			render();
		});
		return frame;
	}

	function drawCalls() {
		const pixels = part("calls").clientWidth, wanted = found(data.calls);
		const { left: from, width: span } = zoomed ?? { left: 0, width: 1 };
		let rows = 0;

		part("calls").replaceChildren();
		data.calls.forEach((call, at) => {
			const left = Math.max(0, (call.left - from) / span * pixels);
			const width = Math.min(pixels, (call.left + call.width - from) / span * pixels) - left;

			if (width < MIN_PIXELS)
				return;
			addFrame(call, left, width).classList.toggle("dimmed", !wanted[at]);
			rows = Math.max(rows, call.depth + 1);
		});
		part("calls").style.height = `${(rows + 0.5) * ROW}px`;
		part("unzoom").hidden = zoomed === data.calls[0];
	}

	function listFunctions() {
		const wanted = found(data.functions), all = data.functions.filter((_, at) => wanted[at]);
		const body = part("function-rows");

		body.replaceChildren();
		for (const change of all.slice(0, MOST_ROWS)) {
			const row = append(body, "tr", "", toneOf(change));

			row.setAttribute("aria-selected", `${change.name === selected}`);
			append(append(row, "td", `${change.amount} `, "cost"), "span", change.share);
			append(row, "td", change.verdict, "verdict");
			append(row, "td", change.before, "amount");
			append(row, "td", change.after, "amount");
			append(row, "td", change.name, "name").title = change.name;
			append(row, "td", change.file, "file");
			row.addEventListener("click", () => {
				selected = change.name;
				render();
				reveal();
			});
		}
		if (!all.length || all.length > MOST_ROWS)
			append(append(body, "tr"), "td", all.length ?
				`${formatCount(all.length - MOST_ROWS)} smaller changes; search to find one` :
				"No function", "faint").colSpan = 6;
	}

	/** Scrolls to the widest frame of the selected function. */
	function reveal() {
		const [widest] = data.calls.filter(({ name }) => name === selected).sort((a, b) => b.width - a.width);
		const scroller = part("flame-scroller");

		if (widest)
			scroller.scrollTop = (widest.depth - Math.floor(scroller.clientHeight / 2 / ROW)) * ROW;
	}

	function render() {
		hideTooltip();
		drawCalls();
		listFunctions();
	}

	function unzoom() {
		zoomed = data.calls[0];
		render();
	}

	function showHeading() {
		const { total, sides } = data;
		const runs = sides.map((side) => side.runs > 1 ? `, mean of ${side.runs} runs` : "");
		const title = data.title || sides.map(({ path }) => path).join(" → ");

		document.title = `${title} · ksonde`;
		part("title").textContent = part("title").title = title;
		part("subtitle").textContent = part("subtitle").title =
			`Before, ${sides[0].summary}\nAfter, ${sides[1].summary}`;
		part("cost").textContent = `${data.cost} change`;
		if (!total.amount)
			return;
		appendFigure(`before${runs[0]}`, total.before, false);
		appendFigure(`after${runs[1]}`, total.after, false);
		appendFigure(total.verdict === "noise" ? "within noise" : total.verdict,
			`${total.amount} (${total.share})`, toneOf(total) === "grew");
	}

	ruler.font = LABEL_FONT;
	showHeading();
	input.addEventListener("input", render);
	part("calls").addEventListener("mouseleave", hideTooltip);
	part("unzoom").addEventListener("click", unzoom);
	part("theme").addEventListener("click", () => setDark(!isDark()));
	addEventListener("keydown", (event) => event.key === "Escape" && unzoom());
	addEventListener("resize", drawCalls);
	followSystemTheme(() => {});
	selected = data.functions.find((change) => toneOf(change) !== "noise")?.name ?? "";
	render();
	reveal();
})();
