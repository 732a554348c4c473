// Package clustersim runs real gates on a Hub in simulated time, to measure how
// closely a cluster keeps to a pool's limit. It holds only tests.
package clustersim
