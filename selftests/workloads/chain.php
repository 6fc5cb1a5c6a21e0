<?php
// SPDX-License-Identifier: GPL-2.0-only
// A known chain through a generator and C. argv[1] spins are a round, or under FPM, SPINS.
namespace Chain;

function spin(int $total = 0): void
{
	for ($i = $GLOBALS['spins']; $i; $i--) $total += $i; // at spin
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

$spins = 1;
outer();
$spins = (int)($argv[1] ?? $_SERVER['SPINS']);
printf("ready %d\n", getmypid());
while (ob_get_level()) ob_end_flush();
flush();
while (true) {
	outer(); // at main
}
