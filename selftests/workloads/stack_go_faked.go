// SPDX-License-Identifier: GPL-2.0-only

// Is preempted, and then faults, in functions without a frame. Go's signal handler fakes a call
// for each.
package main

import (
	"runtime"
	"sync/atomic"
)

var spinning, collected int32

//go:noinline
func spin() {
	atomic.StoreInt32(&spinning, 1)
	for atomic.LoadInt32(&collected) == 0 {
	}
}

// A collection cannot end before spin has been preempted.
func collect() {
	for atomic.LoadInt32(&spinning) == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	atomic.StoreInt32(&collected, 1)
}

//go:noinline
func faults(pointer *int) int { return *pointer }

//go:noinline
func recovers() {
	defer func() { recover() }()
	faults(nil)
}

func main() {
	go collect()
	spin()
	recovers()
}
