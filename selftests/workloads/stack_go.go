// SPDX-License-Identifier: GPL-2.0-only

// Calls getppid from main and from a goroutine whose stack has moved, then reads the clock. Given
// an argument, it also lists its callers and grows stacks. For all three, Go changes stacks.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func descend(depth int) {
	if depth > 1 {
		descend(depth - 1)
	} else {
		syscall.Getppid()
	}
}

func worker() {
	descend(500)
	done <- true
}

//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

//go:noinline
func listCallers() {
	var callers [8]uintptr

	for i := 0; i < 100; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func recurse(depth int) {
	if depth > 1 {
		recurse(depth - 1)
	}
}

func growStack() {
	recurse(2000)
	done <- true
}

func cpuTime() time.Duration {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var done = make(chan bool)

func main() {
	descend(2)
	go worker()
	<-done
	for end := cpuTime() + time.Second/2; cpuTime() < end; {
		readClock()
	}
	if len(os.Args) > 1 {
		for end := cpuTime() + time.Second/4; cpuTime() < end; {
			listCallers()
			go growStack()
			<-done
		}
	}
}
