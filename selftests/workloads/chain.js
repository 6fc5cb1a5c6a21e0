// SPDX-License-Identifier: GPL-2.0-only
// A known chain through an addon, with small functions that are inlined. Runs for argv[2] seconds.
"use strict";

const bridge = { exports: {} };
let rounds = 1;
let total = 0;

function spin() {
	for (let i = 0; i < rounds; i++) total = (total * 31 + i) % 1000003; // at spin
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
	rounds = 30000000;
	require("fs").writeSync(1, `ready ${process.pid}\n`);
	const end = Date.now() + 1000 * Number(process.argv[2]);
	while (Date.now() < end)
		gauge.outer(); // at main
}

process.dlopen(bridge, `${__dirname}/bridge.so`);
main();
