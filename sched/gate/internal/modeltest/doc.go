// Package modeltest holds only tests, which use nothing but the gate's public API.
//
// TestGateAgreesWithModel plays seeded random events to a gate and to a naive
// single-threaded model, and compares the two after each. The model keeps one
// slice of requests and works out every count by scanning it. A failure names its
// seed and prints the events. To search further, or to repeat one seed:
//
//	go test -run Model -seeds 5000
//	go test -run Model/fcfs -first-seed 42 -seeds 1
//
// A sequence ends early where the gate may rightly go either way, as when two
// timers fall due together. With -v, the test counts these and what it reached.
//
// The stress tests race real goroutines, and are meant for -race with a high -count.
package modeltest
