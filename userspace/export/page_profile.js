// SPDX-License-Identifier: GPL-2.0-only
// The profile that html_data.c wrote, and the sums that the page's panels show.
"use strict";

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} subtitle
 * @property {string[]} notices
 * @property {{name: string, value: string, bad: boolean}[]} figures
 * @property {string} unit
 * @property {boolean} exact whether each sample weighs 1
 * @property {number} duration in microseconds, as all times are
 * @property {{name: string, kind: string}[]} files
 * @property {[name: string, file: number][]} functions
 * @property {{name: string, id: string, process: string, pid: string}[]} threads
 * @property {{path: string, changed: boolean, text: Record<number, string>}[]} sources
 * @property {[func: number, source: number, line: number][]} lines
 * @property {[own: number, call: number, kind: number][]} waits each a function, or 0 for none
 * @property {[time: number, bytes: number][]} heap the most that was held from each time on
 * @property {[from: number, to: number, bytes: number][]} pairs of ranks
 * @property {{name: string, count: number, values: [text: string, weight: number][]}[]} fields
 * @property {number} nodes
 * @property {number} stacks
 * @property {number} samples
 */

/** @typedef {{facts: string, filters: string, events: string[]}} Contents of all the events */
/** @typedef {{func: number, weight: number, called: boolean}} Relative */
/** @typedef {{from: number, to: number}} Period */
/** @typedef {{period: Period | null, lanes: Set<number>}} Filter */

/** @param {number} value */
const unzigzag = (value) => value % 2 ? -(value + 1) / 2 : value / 2;

/**
 * Nodes are numbered depth first from the root, 0, so all that lies under one is the range from
 * it to its `end`. A sum that skips such ranges counts no recursion twice.
 */
class Profile {
	/**
	 * @param {PageData} data
	 * @param {() => number} next
	 */
	constructor(data, next) {
		this.data = data;
		this.parent = new Uint32Array(data.nodes);
		this.end = new Uint32Array(data.nodes);
		this.func = new Uint32Array(data.nodes);
		this.inlined = new Uint8Array(data.nodes);
		this.stackNode = new Uint32Array(data.stacks);
		this.stackLine = new Int32Array(data.stacks);
		this.stackWait = new Int32Array(data.stacks);
		this.sample = {
			start: new Float64Array(data.samples),
			length: new Float64Array(data.samples),
			weight: new Float64Array(data.samples),
			stack: new Uint32Array(data.samples),
			thread: new Uint32Array(data.samples),
			waiting: new Uint8Array(data.samples),
		};
		this.readTree(next);
		this.readSamples(next);
	}

	/** @param {() => number} next */
	readTree(next) {
		const { parent, end, func, inlined, data } = this;

		for (let node = 1; node < data.nodes; node++) {
			parent[node] = node - next();
			const frame = next();

			func[node] = frame >> 1;
			inlined[node] = frame & 1;
		}
		for (let node = data.nodes - 1; node >= 0; node--) {
			end[node] = end[node] || node + 1;
			end[parent[node]] = end[parent[node]] || end[node];
		}
		for (let stack = 0; stack < data.stacks; stack++) {
			this.stackNode[stack] = next();
			this.stackLine[stack] = next() - 1;
			this.stackWait[stack] = next() - 1;
		}
	}

	/** @param {() => number} next */
	readSamples(next) {
		const { start, length, weight, stack, thread, waiting } = this.sample;

		for (let at = 0, time = 0, last = 0; at < stack.length; at++) {
			const who = next();

			thread[at] = who >> 2;
			waiting[at] = who >> 1 & 1;
			length[at] = who & 1 ? next() : 0;
			start[at] = time += unzigzag(next());
			weight[at] = last += unzigzag(next());
			stack[at] = next();
		}
	}

	/** @param {number} func */
	name(func) {
		return this.data.functions[func][0];
	}

	/** @param {number} func */
	file(func) {
		return this.data.files[this.data.functions[func][1]];
	}

	/**
	 * Thread names and the mark of a truncated stack are frames, but no functions.
	 * @param {number} func
	 */
	isCode(func) {
		return this.file(func).name !== "";
	}

	/**
	 * For each node, whether a function is on the way to it.
	 * @param {number} func
	 */
	under(func) {
		const marks = new Uint8Array(this.func.length);

		for (let node = this.func.indexOf(func); node >= 0;
			node = this.func.indexOf(func, this.end[node]))
			marks.fill(1, node, this.end[node]);
		return marks;
	}
}

/** What the samples that pass a filter add up to. */
class Sums {
	/**
	 * @param {Profile} profile
	 * @param {Period | null} period
	 * @param {boolean[]} threads which of them count
	 */
	constructor(profile, period, threads) {
		const { data, parent, end, func, inlined } = profile;

		this.profile = profile;
		this.samples = 0;
		this.stack = new Float64Array(data.stacks);
		this.nodeSelf = new Float64Array(data.nodes);
		this.self = new Float64Array(data.functions.length);
		this.total = new Float64Array(data.functions.length);
		this.called = new Uint8Array(data.functions.length);
		this.line = new Float64Array(data.lines.length);
		this.wait = new Float64Array(data.waits.length);

		this.addSamples(period ?? { from: -Infinity, to: Infinity }, threads);
		this.stack.forEach((weight, stack) => {
			this.nodeSelf[profile.stackNode[stack]] += weight;
			if (profile.stackLine[stack] >= 0)
				this.line[profile.stackLine[stack]] += weight;
			if (profile.stackWait[stack] >= 0)
				this.wait[profile.stackWait[stack]] += weight;
		});
		const totals = this.nodeTotal = this.nodeSelf.slice();
		const covered = new Uint32Array(data.functions.length);

		for (let node = data.nodes - 1; node > 0; node--)
			totals[parent[node]] += totals[node];
		for (let node = 1; node < data.nodes; node = totals[node] ? node + 1 : end[node]) {
			this.self[func[node]] += this.nodeSelf[node];
			this.called[func[node]] |= 1 - inlined[node];
			if (node >= covered[func[node]]) {
				this.total[func[node]] += totals[node];
				covered[func[node]] = end[node];
			}
		}
		this.whole = totals[0];
	}

	/**
	 * A span counts for as much of it as lies in the period.
	 * @param {Period} period
	 * @param {boolean[]} threads
	 */
	addSamples({ from, to }, threads) {
		const { start, length, weight, stack, thread } = this.profile.sample;

		for (let at = 0; at < stack.length; at++) {
			const first = start[at], last = first + length[at];

			if (first >= to || last < from || !threads[thread[at]])
				continue;
			this.samples++;
			this.stack[stack[at]] += !length[at] ? weight[at] :
				weight[at] * (Math.min(last, to) - Math.max(first, from)) / length[at];
		}
	}

	/**
	 * The weight of the samples with any of these functions on their stack.
	 * @param {boolean[]} wanted
	 */
	covering(wanted) {
		const { func, end } = this.profile;
		let weight = 0;

		for (let node = 1; node < func.length; node = wanted[func[node]] ? end[node] : node + 1)
			if (wanted[func[node]])
				weight += this.nodeTotal[node];
		return weight;
	}

	/**
	 * The callers and callees of a function, heaviest first. Under recursion a sample counts for the
	 * caller of the outermost call and the callee of the innermost, as in profile/callers.c.
	 * @param {number} selected
	 */
	relatives(selected) {
		const { func, parent, end, inlined } = this.profile;
		/** @type {Map<number, Relative>[]} */
		const [callers, callees] = [new Map(), new Map()];
		// For each node, the one after the innermost call on the way to it.
		const callee = new Uint32Array(func.length);
		let recursive = 0;
		/**
		 * @param {Map<number, Relative>} relatives
		 * @param {number} node
		 * @param {number} weight
		 */
		const add = (relatives, node, weight) => {
			const relative = relatives.get(func[node]) ?? { func: func[node], weight: 0, called: false };

			relative.weight += weight;
			relative.called = relative.called || !inlined[node];
			if (node && weight)
				relatives.set(relative.func, relative);
		};

		for (let outer = func.indexOf(selected); outer >= 0; outer = func.indexOf(selected, end[outer])) {
			add(callers, parent[outer], this.nodeTotal[outer]);
			for (let node = outer + 1, counted = 0; node < end[outer]; node++) {
				if (func[node] !== selected) {
					callee[node] = callee[parent[node]] || node;
					add(callees, callee[node], this.nodeSelf[node]);
				} else if (node >= counted) {
					recursive += this.nodeTotal[node];
					counted = end[node];
				}
			}
		}
		/** @param {Map<number, Relative>} relatives */
		const sorted = (relatives) =>
			[...relatives.values()].sort((a, b) => b.weight - a.weight || a.func - b.func);

		return { callers: sorted(callers), callees: sorted(callees), recursive };
	}
}
