/* imported_int8.h: written by kilonet 0.1.0, model 4a6a2fda, optimized for speed.
 *
 * An imported int8 network of 7 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#ifndef KILONET_imported_int8_H
#define KILONET_imported_int8_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IMPORTED_INT8_MODEL_HASH 0x4a6a2fdaUL
/* The input and the output, in the order of the imported file: the last axis runs fastest.
 * A real number is SCALE * (integer - ZERO_POINT). */
#define IMPORTED_INT8_INPUTS 36
#define IMPORTED_INT8_INPUT_RANK 3
#define IMPORTED_INT8_INPUT_SHAPE {1, 9, 4}
#define IMPORTED_INT8_INPUT_SCALE 5.00000007e-02f
#define IMPORTED_INT8_INPUT_ZERO_POINT (17)
#define IMPORTED_INT8_OUTPUTS 16
#define IMPORTED_INT8_OUTPUT_RANK 3
#define IMPORTED_INT8_OUTPUT_SHAPE {1, 2, 8}
#define IMPORTED_INT8_OUTPUT_SCALE 7.18780374e-03f
#define IMPORTED_INT8_OUTPUT_ZERO_POINT (-39)

/* All working memory. Declare one, best as a static; it needs no setting up. */
#define IMPORTED_INT8_ARENA_BYTES 120
typedef struct imported_int8_arena {
    union {
        int8_t int8[IMPORTED_INT8_ARENA_BYTES];
        uint8_t uint8[IMPORTED_INT8_ARENA_BYTES];
        int16_t int16[IMPORTED_INT8_ARENA_BYTES / 2];
        uint32_t uint32[IMPORTED_INT8_ARENA_BYTES / 4];
        float float32[IMPORTED_INT8_ARENA_BYTES / 4];
    } memory;
} imported_int8_arena;
/* Where the IMPORTED_INT8_INPUTS values go. Fill it before each call, since a call overwrites it. */
int8_t *imported_int8_input(imported_int8_arena *a);

/* Runs the network. The IMPORTED_INT8_OUTPUTS values lie in the arena, until it is next written. */
const int8_t *imported_int8_invoke(imported_int8_arena *a);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define IMPORTED_INT8_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave; else the number of the first layer that does
 * not. It overwrites the arena. */
int imported_int8_self_test(imported_int8_arena *a);

#ifdef __cplusplus
}
#endif

#endif
