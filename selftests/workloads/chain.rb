# SPDX-License-Identifier: GPL-2.0-only
# A known chain, in a thread: through a block that C calls. ARGV[0] spins are a round.
require_relative 'bridge'

class Gauge
  def self.spin(count = $spins)
    count -= 1 while count > 0 # at spin
  end

  def inner
    Gauge.spin # at inner
  end

  def outer
    cross do # at outer
      inner # at block
    end
  end
end

def main
  $spins = 1
  gauge = Gauge.new
  gauge.outer
  $spins = ARGV[0].to_i
  puts "ready #{Process.pid}"
  gauge.outer while true # at main
end

$stdout.sync = true
Thread.new { main }.join
