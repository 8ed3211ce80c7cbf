/* imported_dense.h: written by kilonet 0.1.0, model 0e6885fc, optimized for speed.
 *
 * An imported int8 network of 3 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#ifndef KILONET_imported_dense_H
#define KILONET_imported_dense_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IMPORTED_DENSE_MODEL_HASH 0x0e6885fcUL
/* The input and the output, in the order of the imported file: the last axis runs fastest. */
#define IMPORTED_DENSE_INPUTS 4
#define IMPORTED_DENSE_INPUT_RANK 1
#define IMPORTED_DENSE_INPUT_SHAPE {4}
#define IMPORTED_DENSE_OUTPUTS 3
#define IMPORTED_DENSE_OUTPUT_RANK 1
#define IMPORTED_DENSE_OUTPUT_SHAPE {3}

/* All working memory. Declare one, best as a static; it needs no setting up. */
#define IMPORTED_DENSE_ARENA_BYTES 16
typedef struct imported_dense_arena {
    union {
        int8_t int8[IMPORTED_DENSE_ARENA_BYTES];
        uint8_t uint8[IMPORTED_DENSE_ARENA_BYTES];
        int16_t int16[IMPORTED_DENSE_ARENA_BYTES / 2];
        uint32_t uint32[IMPORTED_DENSE_ARENA_BYTES / 4];
        float float32[IMPORTED_DENSE_ARENA_BYTES / 4];
    } memory;
} imported_dense_arena;
/* Where the IMPORTED_DENSE_INPUTS values go. Fill it before each call, since a call overwrites it. */
float *imported_dense_input(imported_dense_arena *a);

/* Runs the network. The IMPORTED_DENSE_OUTPUTS values lie in the arena, until it is next written. */
const float *imported_dense_invoke(imported_dense_arena *a);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define IMPORTED_DENSE_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave; else the number of the first layer that does
 * not. It overwrites the arena. */
int imported_dense_self_test(imported_dense_arena *a);

#ifdef __cplusplus
}
#endif

#endif
