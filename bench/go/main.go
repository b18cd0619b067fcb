// The main rows' work for Go: `go-peer WORK TASKS SECONDS` prints the figure of the pthreads program
// of that name, and `go-peer http` is a server.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	queueSlots = 16
	wait       = 10 * time.Millisecond
	response   = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n"
)

var duration time.Duration

func check(good bool, what string) {
	if !good {
		log.Fatal(what)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func timeLoop(step func()) float64 {
	step()
	start, elapsed, calls, batch := time.Now(), time.Duration(0), 0, 1
	for elapsed < duration {
		for i := 0; i < batch; i++ {
			step()
		}
		calls += batch
		before := elapsed
		if elapsed = time.Since(start); elapsed-before < time.Millisecond {
			batch *= 2
		}
	}
	return float64(elapsed) / float64(calls)
}

// A counter has a cache line to itself.
type counter struct {
	atomic.Int64
	_ [56]byte
}

func timeTeam(tasks int, clock func() int64, work func(member int, operations *counter)) float64 {
	counters := make([]counter, tasks)
	for member := range counters {
		go work(member, &counters[member])
	}
	sampleAfter := func(pause time.Duration) (operations, reading int64) {
		time.Sleep(pause)
		for member := range counters {
			operations += counters[member].Load()
		}
		return operations, clock()
	}
	firstOperations, firstReading := sampleAfter(duration / 4)
	operations, reading := sampleAfter(duration)
	return float64(reading-firstReading) / float64(operations-firstOperations)
}

func handoff(tasks int) float64 {
	semaphores := make([]chan struct{}, tasks)
	for member := range semaphores {
		semaphores[member] = make(chan struct{}, 1)
	}
	turn := 0
	pass := func(member int) {
		check(turn == member, "a token came out of turn")
		if turn++; turn == tasks {
			turn = 0
		}
		semaphores[turn] <- struct{}{}
	}
	for member := 1; member < tasks; member++ {
		go func(member int) {
			for range semaphores[member] {
				pass(member)
			}
		}(member)
	}
	return timeLoop(func() { pass(0); <-semaphores[0] }) / float64(tasks)
}

func create(tasks int) float64 {
	results := make([]int, tasks)
	var running sync.WaitGroup
	return timeLoop(func() {
		running.Add(tasks)
		for i := range results {
			go func(i int) { results[i] = i + 1; running.Done() }(i)
		}
		running.Wait()
		for i := range results {
			check(results[i] == i+1, "a task did not run")
			results[i] = 0
		}
	}) / float64(tasks)
}

func queue(tasks int) float64 {
	type item struct{ producer, number int }
	items := make(chan item, queueSlots)
	start := time.Now()
	return timeTeam(tasks, func() int64 { return int64(time.Since(start)) }, func(member int, taken *counter) {
		for number := 1; member%2 == 0; number++ {
			items <- item{member, number}
		}
		latest := make([]int, tasks)
		for next := range items {
			check(next.number > latest[next.producer], "an item came out of order")
			latest[next.producer] = next.number
			taken.Add(1)
		}
	})
}

func cpuTime() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil, "getrusage failed")
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func sleepers(tasks int) float64 {
	return timeTeam(tasks, cpuTime, func(member int, sleeps *counter) {
		for {
			var start time.Time
			if member == 0 {
				start = time.Now()
			}
			time.Sleep(wait)
			check(member != 0 || time.Since(start) >= wait, "a sleep ended early")
			sleeps.Add(1)
		}
	})
}

func memoryKiB() (sum int) {
	status := string(must(os.ReadFile("/proc/self/status")))
	for _, field := range regexp.MustCompile(`Vm(?:RSS|PTE):\s*(\d+)`).FindAllStringSubmatch(status, -1) {
		sum += must(strconv.Atoi(field[1]))
	}
	return sum
}

func idle(tasks int) float64 {
	before, never := memoryKiB(), make(chan struct{})
	var starting sync.WaitGroup
	starting.Add(tasks)
	for i := 0; i < tasks; i++ {
		go func() { starting.Done(); <-never }()
	}
	starting.Wait()
	return float64(memoryKiB()-before) / float64(tasks)
}

func serve(connection net.Conn) {
	defer connection.Close()
	buffer, answer, newlines := make([]byte, 1024), []byte(response), 0
	for {
		count, err := connection.Read(buffer)
		if err != nil {
			return
		}
		for _, b := range buffer[:count] {
			if b == '\n' {
				newlines++
			} else if b != '\r' {
				newlines = 0
			}
			if newlines == 2 {
				newlines = 0
				if _, err := connection.Write(answer); err != nil {
					return
				}
			}
		}
	}
}

func http() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		go serve(must(listener.Accept()))
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 2 && os.Args[1] == "http" {
		http()
	}
	works := map[string]func(tasks int) float64{
		"handoff": handoff, "create": create, "queue": queue, "sleepers": sleepers, "idle": idle,
	}
	check(len(os.Args) == 4 && works[os.Args[1]] != nil, "arguments: http, or WORK TASKS SECONDS")
	duration = must(time.ParseDuration(os.Args[3] + "s"))
	fmt.Printf("%.2f\n", works[os.Args[1]](must(strconv.Atoi(os.Args[2]))))
}
