// Go schedules its own threads. Importing "C" makes the binary dynamic, so that it loads a preload.
package main

import "C"

import (
	"fmt"
	"runtime"
	"time"
)

const threads = 50

func main() {
	results := make(chan int)
	for index := 0; index < threads; index++ {
		go func(index int) {
			runtime.LockOSThread()
			time.Sleep(time.Millisecond)
			results <- index
		}(index)
	}
	runtime.GC()
	sum := 0
	for index := 0; index < threads; index++ {
		sum += <-results
	}
	fmt.Println(sum)
}
