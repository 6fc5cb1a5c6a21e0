# SPDX-License-Identifier: GPL-2.0-only
# A known chain through an XS function. $ARGV[0] spins are a round.
package Chain;

use strict;
use warnings;

require DynaLoader;
my $bridge = DynaLoader::dl_load_file($0 =~ s/chain[.]pl$/bridge.so/r);
DynaLoader::dl_install_xsub('Chain::cross', DynaLoader::dl_find_symbol($bridge, 'cross_from_perl'));
my $spins = 1;

sub spin {
	my $total = 0; $total += $_ for 1 .. $spins; return; # at spin
}

sub inner {
	return spin(); # at inner
}

sub outer {
	return eval { cross() }; # at outer
}

outer();
$spins = $ARGV[0];
local $| = 1;
print "ready $$\n";
while (1) {
	outer(); # at main
}
