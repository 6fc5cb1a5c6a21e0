// SPDX-License-Identifier: GPL-2.0-only
// A known chain through an addon, with small functions that are inlined. argv[2] spins are a round.
"use strict";

const bridge = { exports: {} };
let spins = 1;
let total = 0;

function spin() {
	for (let i = 0; i < spins; i++) total = (total * 31 + i) % 1000003; // at spin
}

const middleλ = () => {
	spin(); // at middle
};

function inner() {
	middleλ(); // at inner
}

class Gauge {
	outer() {
		bridge.exports(inner); // at outer
	}
}

function main() {
	const gauge = new Gauge();

	for (let i = 0; i < 50000; i++)
		gauge.outer();
	spins = Number(process.argv[2]);
	require("fs").writeSync(1, `ready ${process.pid}\n`);
	for (;;)
		gauge.outer(); // at main
}

process.dlopen(bridge, `${__dirname}/bridge.so`);
main();
