//go:build purego || race

package datatable

// The twins of slot_unsafe.go. Tests under the race detector use them, and so prove that the checks never fail.

func (b *Builder) expected() Type { return b.expects[b.at] }

func (b *Builder) slot32() *[4]byte { return (*[4]byte)(b.window[b.base+b.at:]) }

func (b *Builder) slot64() *[8]byte { return (*[8]byte)(b.window[b.base+b.at:]) }

func (b *Builder) rule() *cellRule { return b.rules[b.at/4] }
