//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Each function moves values between a slice, at SI, and big-endian slots, at DI, that lie DX
// bytes apart. R8 is three times DX. Nothing is needed beyond the amd64 baseline, and a prefetch
// never faults, so it may pass the end of a slice.

#define MOVE32(from, to) MOVL from, AX; BSWAPL AX; MOVL AX, to
#define MOVE64(from, to) MOVQ from, AX; BSWAPQ AX; MOVQ AX, to
#define WIDEN(from, to) MOVL from, AX; BSWAPL AX; MOVQ AX, to

#define SCATTER4(MOVE, size) \
	MOVE(0(SI), (DI))              \
	MOVE(size(SI), (DI)(DX*1))     \
	MOVE((2*size)(SI), (DI)(DX*2)) \
	MOVE((3*size)(SI), (DI)(R8*1)) \
	ADDQ $(4*size), SI             \
	LEAQ (DI)(DX*4), DI

// A column's next batch follows this one, so the batch's rows, R9, are how far ahead to prefetch.
#define SCATTER8(MOVE, size) \
	PREFETCHT1 (SI)(R9*size) \
	SCATTER4(MOVE, size)     \
	SCATTER4(MOVE, size)

#define SCATTER1(MOVE, size) MOVE((SI), (DI))

// EACH_LANE runs SCATTER on every lane, from its value number R11 to the row at R10.
#define EACH_LANE(SCATTER, top, narrow, next) \
	MOVQ lanes_base+16(FP), R12 \
	MOVQ lanes_len+24(FP), R13  \
top:                            \
	MOVQ lane_values(R12), SI   \
	MOVQ lane_offset(R12), DI   \
	ADDQ R10, DI                \
	CMPQ lane_size(R12), $4     \
	JEQ  narrow                 \
	LEAQ (SI)(R11*8), SI        \
	SCATTER(MOVE64, 8)          \
	JMP  next                   \
narrow:                         \
	LEAQ (SI)(R11*4), SI        \
	SCATTER(MOVE32, 4)          \
next:                           \
	ADDQ $lane__size, R12       \
	DECQ R13                    \
	JNE  top

#define GATHER4(MOVE, size) \
	MOVE((DI), 0(SI))              \
	MOVE((DI)(DX*1), size(SI))     \
	MOVE((DI)(DX*2), (2*size)(SI)) \
	MOVE((DI)(R8*1), (3*size)(SI)) \
	ADDQ $(4*size), SI             \
	LEAQ (DI)(DX*4), DI

// In a table, the next batch of rows follows this one, so its bytes, R9, are how far ahead to prefetch.
#define NEXT_ROWS(size) \
	PREFETCHT1 (DI)(R9*1) \
	PREFETCHT1 (DI)(R10*1)

// A tile is in cache already, and the next one's values follow these, which number R11.
#define NEXT_VALUES(size) PREFETCHT0 (SI)(R11*size)

#define GATHER(MOVE, size, PREFETCH) \
	MOVQ  slots+0(FP), DI   \
	MOVQ  stride+8(FP), DX  \
	MOVQ  values+16(FP), SI \
	MOVQ  n+24(FP), CX      \
	LEAQ  (DX)(DX*2), R8    \
	MOVQ  CX, R11           \
	MOVQ  CX, R9            \
	IMULQ DX, R9            \
	LEAQ  (R9)(DX*2), R10   \
fours:                      \
	CMPQ CX, $4             \
	JLT  ones               \
	PREFETCH(size)          \
	GATHER4(MOVE, size)     \
	SUBQ $4, CX             \
	JMP  fours              \
ones:                       \
	TESTQ CX, CX            \
	JEQ  done               \
	MOVE((DI), (SI))        \
	ADDQ $size, SI          \
	ADDQ DX, DI             \
	DECQ CX                 \
	JMP  ones               \
done:                       \
	RET

// scatterRows takes eight rows of each lane in turn, so that memory serves all the lanes at once.
TEXT ·scatterRows(SB), NOSPLIT, $0-56
	MOVQ slots+0(FP), R10
	MOVQ stride+8(FP), DX
	MOVQ start+40(FP), R11
	MOVQ n+48(FP), CX
	LEAQ (DX)(DX*2), R8
	MOVQ CX, R9

eights:
	CMPQ CX, $8
	JLT  ones
	EACH_LANE(SCATTER8, lane8, narrow8, next8)
	LEAQ (R10)(DX*8), R10
	ADDQ $8, R11
	SUBQ $8, CX
	JMP  eights

ones:
	TESTQ CX, CX
	JEQ   done
	EACH_LANE(SCATTER1, lane1, narrow1, next1)
	ADDQ  DX, R10
	INCQ  R11
	DECQ  CX
	JMP   ones

done:
	RET

TEXT ·gather32(SB), NOSPLIT, $0-32
	GATHER(MOVE32, 4, NEXT_ROWS)

TEXT ·gather64(SB), NOSPLIT, $0-32
	GATHER(MOVE64, 8, NEXT_ROWS)

TEXT ·gatherWidening(SB), NOSPLIT, $0-32
	GATHER(WIDEN, 8, NEXT_ROWS)

TEXT ·gatherTile32(SB), NOSPLIT, $0-32
	GATHER(MOVE32, 4, NEXT_VALUES)

TEXT ·gatherTile64(SB), NOSPLIT, $0-32
	GATHER(MOVE64, 8, NEXT_VALUES)
