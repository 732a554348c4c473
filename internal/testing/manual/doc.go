// Package manual holds the tests that check the README and docs against the code.
package manual
