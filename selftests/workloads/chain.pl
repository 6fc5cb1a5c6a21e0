# SPDX-License-Identifier: GPL-2.0-only
# A known chain through an XS function. Runs for $ARGV[0] seconds.
package Chain;

use strict;
use warnings;

require DynaLoader;
my $bridge = DynaLoader::dl_load_file($0 =~ s/chain[.]pl$/bridge.so/r);
DynaLoader::dl_install_xsub('Chain::cross', DynaLoader::dl_find_symbol($bridge, 'cross_from_perl'));

sub spin {
	my $total = 0; $total += $_ for 1 .. 2_000_000; return; # at spin
}

sub inner {
	return spin(); # at inner
}

sub outer {
	return eval { cross() }; # at outer
}

local $| = 1;
print "ready $$\n";
for (my $end = time + $ARGV[0]; time <= $end;) {
	outer(); # at main
}
