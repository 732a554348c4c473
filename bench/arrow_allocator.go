package main

import (
	"math/bits"
	"sync"
)

// A pooledAllocator keeps arrow-go's buffers by power of two, and does not even zero them.
type pooledAllocator struct {
	mu   sync.Mutex
	free [bits.UintSize][][]byte
}

func sizeClass(size int) int { return bits.Len(uint(max(size, 64) - 1)) }

func (a *pooledAllocator) Allocate(size int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	free := &a.free[sizeClass(size)]
	if last := len(*free) - 1; last >= 0 {
		defer func() { *free = (*free)[:last] }()
		return (*free)[last][:size]
	}
	return make([]byte, size, 1<<sizeClass(size))
}

func (a *pooledAllocator) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		return old[:size]
	}
	defer a.Free(old)
	larger := a.Allocate(size)
	copy(larger, old)
	return larger
}

func (a *pooledAllocator) Free(buffer []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if class := sizeClass(cap(buffer)); cap(buffer) == 1<<class {
		a.free[class] = append(a.free[class], buffer)
	}
}
