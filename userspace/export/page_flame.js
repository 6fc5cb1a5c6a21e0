// SPDX-License-Identifier: GPL-2.0-only
// The flame graph, from the roots or from the leaves. Only frames wide enough to see are made.
"use strict";

/**
 * @typedef {object} Flame
 * @property {number} func
 * @property {number} inlined
 * @property {number} total
 * @property {Flame | null} parent
 * @property {number[]} nodes its node; if inverted, the one that each of its stacks has reached
 * @property {number[]} weights if inverted, of each of those stacks
 * @property {Flame[]} [children]
 */

/** @typedef {{flame: Flame, left: number, width: number, depth: number}} FlameBox */

const FLAME_ROW = 19;
const FLAME_MIN_WIDTH = 0.6;
const FLAME_MIN_LABEL = 34;
const FLAME_TRUNK = 0.85;

/**
 * A name picks a hue between the two, so that neighbours differ.
 * @type {Record<string, {label: string, hues: number[], saturation: number}>}
 */
const FLAME_SHADES = {
	user: { label: "user", hues: [14, 36], saturation: 90 },
	inlined: { label: "inlined", hues: [44, 52], saturation: 72 },
	kernel: { label: "kernel", hues: [204, 220], saturation: 68 },
	jit: { label: "JIT", hues: [95, 140], saturation: 45 },
	language: { label: "language", hues: [262, 290], saturation: 58 },
	state: { label: "waiting", hues: [168, 174], saturation: 42 },
	truncated: { label: "truncated", hues: [346, 346], saturation: 66 },
	comm: { label: "thread name", hues: [220, 220], saturation: 10 },
};

/**
 * @param {string} shade
 * @param {string} name
 */
function flameColour(shade, name) {
	const { hues: [from, to], saturation } = FLAME_SHADES[shade];
	let hash = 8;

	for (let at = 0; at < name.length; at++)
		hash = (hash * 31 + name.charCodeAt(at)) % 65521;
	const hue = from + (to - from) * (hash % 17) / 16;

	return isDark() ? `hsl(${hue},${saturation * 0.68}%,${hue > 30 && hue < 180 ? 32 : 38}%)` :
		`hsl(${hue},${saturation}%,${shade === "user" ? 71 : 78}%)`;
}

class FlameGraph {
	/** @param {Analyzer} page */
	constructor(page) {
		this.page = page;
		this.scroller = part("flame-scroller");
		this.canvas = /** @type {HTMLCanvasElement} */ (part("flame-canvas"));
		this.inverted = false;
		/** @type {FlameBox[]} */
		this.boxes = [];
		this.root = this.zoomed = this.cursor = this.makeRoot();

		this.scroller.addEventListener("scroll", () => this.draw());
		this.scroller.addEventListener("keydown", (event) => this.press(event));
		this.scroller.addEventListener("focus", () => this.draw());
		this.scroller.addEventListener("blur", () => this.draw());
		this.canvas.addEventListener("mousemove", (event) => this.hover(event));
		this.canvas.addEventListener("mouseleave", hideTooltip);
		this.canvas.addEventListener("click", (event) => {
			const flame = this.flameAt(event);

			// The first click of two has moved the frames.
			if (flame && event.detail < 2) {
				this.zoomed = flame;
				this.moveTo(flame);
			}
		});
		part("expand").addEventListener("click", () => this.expand());
		part("invert").addEventListener("click", () => this.invert());
		part("unzoom").addEventListener("click", () => this.unzoom());
	}

	/** @returns {Flame} */
	makeRoot() {
		const { nodeSelf, whole } = this.page.sums;
		/** @type {Flame} */
		const root = { func: 0, inlined: 0, total: whole, parent: null, nodes: [], weights: [] };

		if (!this.inverted)
			return { ...root, nodes: [0] };
		nodeSelf.forEach((weight, node) => {
			if (weight) {
				root.nodes.push(node);
				root.weights.push(weight);
			}
		});
		return root;
	}

	/**
	 * @param {Flame} parent
	 * @returns {Flame[]} in the order of their names, so that a filter does not shuffle them
	 */
	calleesOf(parent) {
		const { profile: { end, func, inlined }, sums: { nodeTotal } } = this.page;
		const [first] = parent.nodes, flames = [];

		for (let node = first + 1; node < end[first]; node = end[node])
			if (nodeTotal[node])
				flames.push({ func: func[node], inlined: inlined[node], total: nodeTotal[node],
					parent, nodes: [node], weights: [] });
		return flames.sort((a, b) => a.func - b.func);
	}

	/**
	 * @param {Flame} parent
	 * @returns {Flame[]} heaviest first
	 */
	callersOf(parent) {
		const { profile } = this.page;
		/** @type {Map<number, Flame>} */
		const flames = new Map();

		parent.nodes.forEach((reached, at) => {
			const node = parent.parent ? profile.parent[reached] : reached;
			const func = profile.func[node];
			let flame = flames.get(func);

			if (!node)
				return;
			if (!flame)
				flames.set(func, flame =
					{ func, inlined: 1, total: 0, parent, nodes: [], weights: [] });
			flame.inlined &= profile.inlined[node];
			flame.total += parent.weights[at];
			flame.nodes.push(node);
			flame.weights.push(parent.weights[at]);
		});
		return [...flames.values()].sort((a, b) => b.total - a.total);
	}

	/** @param {Flame} flame */
	childrenOf(flame) {
		return flame.children = flame.children ??
			(this.inverted ? this.callersOf(flame) : this.calleesOf(flame));
	}

	/** @param {Flame} flame */
	pathTo(flame) {
		const path = [flame];

		for (; flame.parent; flame = flame.parent)
			path.push(flame.parent);
		return path.reverse();
	}

	/**
	 * What tells a frame from its siblings.
	 * @param {Flame} flame
	 */
	stepTo({ func, inlined }) {
		return `${func.toString(36)}${inlined && !this.inverted ? "-" : ""}`;
	}

	zoomPath() {
		return this.pathTo(this.zoomed).slice(1).map((flame) => this.stepTo(flame));
	}

	view() {
		return { inverted: this.inverted ? "1" : "", zoom: this.zoomPath().join(".") };
	}

	/** @param {URLSearchParams} view */
	restore(view) {
		this.inverted = view.has("inverted");
		this.rebuild(view.get("zoom")?.split(".") ?? []);
	}

	/** For new sums. The zoom stays on as much of its path as is left. */
	rebuild(path = this.zoomPath()) {
		this.root = this.zoomed = this.makeRoot();
		for (const step of path) {
			const same = this.childrenOf(this.zoomed).find((child) => this.stepTo(child) === step);

			if (!same)
				break;
			this.zoomed = same;
		}
		this.cursor = this.zoomed;
	}

	invert() {
		this.inverted = !this.inverted;
		this.root = this.makeRoot();
		this.unzoom();
	}

	expand() {
		document.body.classList.toggle("expanded");
		this.page.render();
		this.skipTrunk();
	}

	unzoom() {
		this.zoomed = this.cursor = this.root;
		this.render();
		this.skipTrunk();
	}

	/** Scrolls past the frames that nearly all stacks share, where they would fill the panel. */
	skipTrunk() {
		const trunk = this.boxes.filter((box) => box.width >= FLAME_TRUNK * this.boxes[0].width);
		const spare = trunk.length * FLAME_ROW - this.scroller.clientHeight / 3;

		this.scroller.scrollTop = Math.max(0, Math.floor(spare / FLAME_ROW)) * FLAME_ROW;
	}

	/** Scrolls to the widest frame of the selected function, unless one is in sight. */
	reveal() {
		const { scrollTop, clientHeight } = this.scroller;
		const tops = this.boxes.filter((box) => box.flame.func === this.page.selected)
			.sort((a, b) => b.width - a.width).map((box) => box.depth * FLAME_ROW);

		if (tops.length && !tops.some((top) => top >= scrollTop && top + FLAME_ROW <= scrollTop + clientHeight))
			this.scroller.scrollTop = tops[0] - Math.floor(clientHeight / 2 / FLAME_ROW) * FLAME_ROW;
	}

	/** @param {number} width */
	layOut(width) {
		const scale = width / this.zoomed.total;

		this.boxes = this.pathTo(this.zoomed).map((flame, depth) =>
			({ flame, left: 0, width, depth }));
		for (let at = this.boxes.length - 1; at < this.boxes.length; at++) {
			let { left, flame: parent, depth } = this.boxes[at];

			for (const flame of this.childrenOf(parent)) {
				const box = { flame, left, width: flame.total * scale, depth: depth + 1 };

				if (box.width >= FLAME_MIN_WIDTH)
					this.boxes.push(box);
				left += box.width;
			}
		}
	}

	/** @param {Flame} flame */
	shadeOf({ func, inlined }) {
		const { kind } = this.page.profile.file(func);

		if (inlined && kind !== "kernel")
			return "inlined";
		return kind in FLAME_SHADES ? kind : "user";
	}

	render() {
		const legend = part("legend");

		this.layOut(this.canvas.clientWidth);
		const shades = new Set(this.boxes.map((box) => this.shadeOf(box.flame)));

		part("flame-height").style.height =
			`${(this.boxes[this.boxes.length - 1].depth + 1.5) * FLAME_ROW}px`;
		part("invert").setAttribute("aria-pressed", `${this.inverted}`);
		part("expand").setAttribute("aria-pressed", `${document.body.classList.contains("expanded")}`);
		part("unzoom").hidden = this.zoomed === this.root;
		legend.replaceChildren();
		for (const [shade, { label }] of Object.entries(FLAME_SHADES)) {
			if (shades.has(shade)) {
				append(legend, "i").style.background = flameColour(shade, "");
				legend.append(label);
			}
		}
		this.draw();
	}

	draw() {
		const { profile, selected, matches } = this.page;
		const { scrollTop } = this.scroller;
		const height = Math.min(this.scroller.clientHeight, part("flame-height").clientHeight);
		const context = freshContext(this.canvas, this.canvas.clientWidth, height);
		const [ink, accent, onAccent] = ["ink", "accent", "on-accent"].map(themeColour);
		const zoomDepth = this.pathTo(this.zoomed).length - 1;

		this.canvas.style.height = `${height}px`;
		context.font = LABEL_FONT;
		context.textBaseline = "middle";
		for (const { flame, left, width, depth } of this.boxes) {
			const top = depth * FLAME_ROW - scrollTop, name = profile.name(flame.func);
			const chosen = flame.func === selected;

			if (top <= -FLAME_ROW || top >= height)
				continue;
			context.globalAlpha = chosen ? 1 : matches ? (matches[flame.func] ? 1 : 0.25) :
				(depth < zoomDepth ? 0.55 : 1);
			context.fillStyle = chosen ? accent : flameColour(this.shadeOf(flame), name);
			context.fillRect(left, top, width - Math.min(1, width / 4), FLAME_ROW - 1);
			context.globalAlpha = Math.min(1, 2 * context.globalAlpha);
			context.fillStyle = chosen ? onAccent : ink;
			if (width >= FLAME_MIN_LABEL)
				context.fillText(fitLabel(context, name, width - 8), left + 4, top + FLAME_ROW / 2);
			if (flame === this.cursor && this.scroller.matches(":focus-visible")) {
				context.strokeStyle = ink;
				context.lineWidth = 2;
				context.strokeRect(left + 1, top + 1, Math.max(1, width - 3), FLAME_ROW - 3);
			}
		}
	}

	/** @param {MouseEvent} event */
	flameAt({ offsetX, offsetY }) {
		const row = Math.floor((offsetY + this.scroller.scrollTop) / FLAME_ROW);

		return this.boxes.find(({ left, width, depth }) =>
			depth === row && offsetX >= left && offsetX < left + width)?.flame;
	}

	/** @param {MouseEvent} event */
	hover(event) {
		const { profile, sums } = this.page;
		const flame = this.flameAt(event);

		if (!flame) {
			hideTooltip();
			return;
		}
		const lines = [formatCost(sums, flame.total)];

		if (!this.inverted && sums.nodeSelf[flame.nodes[0]])
			lines[0] += `, self ${formatCost(sums, sums.nodeSelf[flame.nodes[0]])}`;
		if (profile.isCode(flame.func))
			lines.push(`${flame.inlined ? "inlined " : ""}in ${profile.file(flame.func).name}`);
		showTooltip(event, profile.name(flame.func), lines.join("\n"));
	}

	/** @param {Flame} flame */
	moveTo(flame) {
		const top = (this.pathTo(flame).length - 1) * FLAME_ROW;
		const { scrollTop, clientHeight } = this.scroller;

		this.cursor = flame;
		hideTooltip();
		this.page.select(flame.parent ? flame.func : -1);
		this.scroller.scrollTop =
			Math.min(top, Math.max(scrollTop, top + 3 * FLAME_ROW - clientHeight));
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const { cursor, boxes } = this;
		const depth = this.pathTo(cursor).length - 1;
		const row = boxes.filter((box) => box.depth === depth).map((box) => box.flame);
		const below = boxes.filter((box) => box.flame.parent === cursor);
		/** @type {Record<string, Flame | null | undefined>} */
		const targets = {
			ArrowUp: cursor.parent,
			ArrowDown: below.sort((a, b) => b.width - a.width)[0]?.flame,
			ArrowLeft: row[row.indexOf(cursor) - 1],
			ArrowRight: row[row.indexOf(cursor) + 1],
			Enter: cursor,
		};

		if (!(event.key in targets) || isShortcut(event))
			return;
		event.preventDefault();
		if (event.key === "Enter")
			this.zoomed = cursor;
		this.moveTo(targets[event.key] ?? cursor);
	}
}
