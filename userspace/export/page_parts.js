// SPDX-License-Identifier: GPL-2.0-only
// What the panels share: elements, canvases, and numbers written as ksonde report writes them.
"use strict";

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Names reach the page only through here and textContent, so they are never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 */
function append(parent, tag, text = "", className = "") {
	const element = document.createElement(tag);

	element.textContent = text;
	if (className)
		element.className = className;
	return parent.appendChild(element);
}

/** @param {string} name */
const themeColour = (name) =>
	getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const isDark = () => document.documentElement.classList.contains("dark");

/** @param {boolean} dark */
const setDark = (dark) => document.documentElement.classList.toggle("dark", dark);

/** @param {() => void} redraw for when it changes later */
function followSystemTheme(redraw) {
	const dark = matchMedia("(prefers-color-scheme: dark)");

	setDark(dark.matches);
	dark.addEventListener("change", () => {
		setDark(dark.matches);
		redraw();
	});
}

/**
 * @param {string} name
 * @param {string} value
 * @param {boolean} bad
 */
function appendFigure(name, value, bad) {
	const figure = append(part("figures"), "div", "", bad ? "bad" : "");

	append(figure, "dt", name);
	append(figure, "dd", value);
}

/**
 * Such keys are the browser's, as Alt+Left is.
 * @param {KeyboardEvent} event
 */
const isShortcut = (event) => event.altKey || event.ctrlKey || event.metaKey;

/**
 * Clears a canvas, and gives it as many pixels as the screen has there.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function freshContext(canvas, width, height) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}

const LABEL_FONT = "12px system-ui, sans-serif";

/**
 * The middle goes, since names such as file+0x1a2b differ only at their ends.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitLabel(context, name, room) {
	if (context.measureText(name).width <= room)
		return name;
	const characters = Array.from(name);
	let fits = 0;

	for (let step = 256; step >= 1; step /= 2)
		if (fits + step < characters.length &&
			context.measureText(cutMiddle(characters, fits + step)).width <= room)
			fits += step;
	return fits > 1 ? cutMiddle(characters, fits) : "";
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
const formatCount = (count) => COUNT_FORMAT.format(count);

/**
 * @param {number} value
 * @param {string[]} units each a thousand times the one before
 */
function formatScaled(value, units) {
	let step = 0;

	for (; value >= 999.5 && step < units.length - 1; step++)
		value /= 1000;
	return `${step && value < 99.95 ? value.toPrecision(3) : formatCount(value)} ${units[step]}`
		.trim();
}

/** @param {number} ns */
const formatDuration = (ns) => formatScaled(ns, ["ns", "µs", "ms", "s"]);

/**
 * @param {PageData} data
 * @param {number} weight
 */
function formatAmount(data, weight) {
	if (data.unit === "ns")
		return formatDuration(weight);
	return data.exact ? formatCount(weight) : formatScaled(weight, ["", "k", "M", "G", "T", "P"]);
}

/**
 * Like "12.0 ms (3.4%)" or "1.20 M cycles (3.4%)".
 * @param {Sums} sums
 * @param {number} weight
 */
function formatCost({ profile: { data }, whole }, weight) {
	const unit = data.unit === "ns" ? "" : ` ${data.unit}`;

	return `${formatAmount(data, weight)}${unit} (${formatPercent(weight, whole)})`;
}

/**
 * @param {MouseEvent} event
 * @param {string} title
 * @param {string} text
 */
function showTooltip(event, title, text) {
	const tooltip = part("tooltip");

	tooltip.children[0].textContent = title;
	tooltip.children[1].textContent = text;
	tooltip.hidden = false;
	tooltip.style.left = "0";
	const { width, height } = tooltip.getBoundingClientRect();
	const below = event.clientY + 18;

	tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
	tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 8}px`;
}

function hideTooltip() {
	part("tooltip").hidden = true;
}
