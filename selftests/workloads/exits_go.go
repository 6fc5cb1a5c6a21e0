// SPDX-License-Identifier: GPL-2.0-only

// Goroutines whose stacks grow and move during calls, which sleep, and which panic.
package main

import (
	"fmt"
	"time"
)

//go:noinline
func eGrows(left int) int {
	var room [64]int
	if left == 0 {
		time.Sleep(20 * time.Millisecond)
		return 0
	}
	room[left%64] = left
	return eGrows(left-1) + room[left%32]
}

//go:noinline
func ePanics(number int) int {
	if number%2 == 1 {
		panic("odd")
	}
	return number
}

//go:noinline
func eRecovers(number int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return ePanics(number)
}

func main() {
	results, sum := make(chan int), 0
	for i := 0; i < 4; i++ {
		go func() { results <- eGrows(99) }()
	}
	for i := 0; i < 4; i++ {
		sum += <-results
	}
	for i := 0; i < 10; i++ {
		sum += eRecovers(i)
	}
	fmt.Println("sum", sum)
}
