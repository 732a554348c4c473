//go:build !purego

#include "textflag.h"

// Each function moves n values between a slice, at SI, and big-endian slots that
// lie stride bytes apart, at DI. It needs nothing beyond the amd64 baseline.

#define ARGUMENTS \
	MOVQ slots+0(FP), DI   \
	MOVQ stride+8(FP), DX  \
	MOVQ values+16(FP), SI \
	MOVQ n+24(FP), CX      \
	LEAQ (DX)(DX*2), R8

#define MOVE32(from, to) MOVL from, AX; BSWAPL AX; MOVL AX, to
#define MOVE64(from, to) MOVQ from, AX; BSWAPQ AX; MOVQ AX, to

#define SCATTER4(MOVE, size) \
	MOVE(0(SI), (DI))              \
	MOVE(size(SI), (DI)(DX*1))     \
	MOVE((2*size)(SI), (DI)(DX*2)) \
	MOVE((3*size)(SI), (DI)(R8*1)) \
	ADDQ $(4*size), SI             \
	LEAQ (DI)(DX*4), DI

#define GATHER4(MOVE, size) \
	MOVE((DI), 0(SI))              \
	MOVE((DI)(DX*1), size(SI))     \
	MOVE((DI)(DX*2), (2*size)(SI)) \
	MOVE((DI)(R8*1), (3*size)(SI)) \
	ADDQ $(4*size), SI             \
	LEAQ (DI)(DX*4), DI

// A column's next batch follows this one, so R9 is how far ahead to prefetch. A prefetch never faults.
#define SCATTER(MOVE, size) \
	LEAQ (CX*size), R9     \
eights:                    \
	CMPQ CX, $8            \
	JLT  ones              \
	PREFETCHT1 (SI)(R9*1)  \
	SCATTER4(MOVE, size)   \
	SCATTER4(MOVE, size)   \
	SUBQ $8, CX            \
	JMP  eights            \
ones:                      \
	TESTQ CX, CX           \
	JEQ  done              \
	MOVE((SI), (DI))       \
	ADDQ $size, SI         \
	ADDQ DX, DI            \
	DECQ CX                \
	JMP  ones              \
done:                      \
	RET

#define GATHER(MOVE, size) \
fours:                     \
	CMPQ CX, $4            \
	JLT  ones              \
	GATHER4(MOVE, size)    \
	SUBQ $4, CX            \
	JMP  fours             \
ones:                      \
	TESTQ CX, CX           \
	JEQ  done              \
	MOVE((DI), (SI))       \
	ADDQ $size, SI         \
	ADDQ DX, DI            \
	DECQ CX                \
	JMP  ones              \
done:                      \
	RET

TEXT ·scatter32(SB), NOSPLIT, $0-32
	ARGUMENTS
	SCATTER(MOVE32, 4)

TEXT ·scatter64(SB), NOSPLIT, $0-32
	ARGUMENTS
	SCATTER(MOVE64, 8)

TEXT ·gather32(SB), NOSPLIT, $0-32
	ARGUMENTS
	GATHER(MOVE32, 4)

TEXT ·gather64(SB), NOSPLIT, $0-32
	ARGUMENTS
	GATHER(MOVE64, 8)
