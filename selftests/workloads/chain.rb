# SPDX-License-Identifier: GPL-2.0-only
# A known chain, in a thread: through a block that C calls. Runs for ARGV[0] seconds.
require_relative 'bridge'

class Gauge
  def self.spin(count = 0)
    count += 1 while count < 5_000_000 # at spin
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
  finish = Time.now + ARGV[0].to_f
  Gauge.new.outer while Time.now < finish # at main
end

$stdout.sync = true
puts "ready #{Process.pid}"
Thread.new { main }.join
