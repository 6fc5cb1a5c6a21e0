<?php
// SPDX-License-Identifier: GPL-2.0-only
// A known chain through a generator and C. Runs for argv[1] seconds, or as long as FPM is asked to.
namespace Chain;

function spin(int $total = 0): void
{
	for ($i = 0; $i < 20000000; $i++) $total += $i; // at spin
}

class Gauge
{
	public static function inner(): void
	{
		spin(); // at inner
	}
}

function produce(): \Generator
{
	yield array_map([Gauge::class, 'inner'], [0]); // at produce
}

function outer(): void
{
	produce()->current(); // at outer
}

printf("ready %d\n", getmypid());
while (ob_get_level()) ob_end_flush();
flush();
for ($end = microtime(true) + (float)($argv[1] ?? $_SERVER['SECONDS']); microtime(true) < $end;) {
	outer(); // at main
}
