//go:build !linux

package node

func wakePromptly() {}
