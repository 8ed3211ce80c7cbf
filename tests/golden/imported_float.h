/* imported_float.h: written by kilonet 0.1.0, model 4f4fe1b2, optimized for speed.
 *
 * An imported float32 network of 6 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#ifndef KILONET_imported_float_H
#define KILONET_imported_float_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IMPORTED_FLOAT_MODEL_HASH 0x4f4fe1b2UL
/* The input and the output, in the order of the imported file: the last axis runs fastest. */
#define IMPORTED_FLOAT_INPUTS 72
#define IMPORTED_FLOAT_INPUT_RANK 3
#define IMPORTED_FLOAT_INPUT_SHAPE {9, 1, 8}
#define IMPORTED_FLOAT_OUTPUTS 12
#define IMPORTED_FLOAT_OUTPUT_RANK 3
#define IMPORTED_FLOAT_OUTPUT_SHAPE {1, 1, 12}

/* All working memory. Declare one, best as a static; it needs no setting up. */
#define IMPORTED_FLOAT_ARENA_BYTES 480
typedef struct imported_float_arena {
    union {
        int8_t int8[IMPORTED_FLOAT_ARENA_BYTES];
        uint8_t uint8[IMPORTED_FLOAT_ARENA_BYTES];
        int16_t int16[IMPORTED_FLOAT_ARENA_BYTES / 2];
        uint32_t uint32[IMPORTED_FLOAT_ARENA_BYTES / 4];
        float float32[IMPORTED_FLOAT_ARENA_BYTES / 4];
    } memory;
} imported_float_arena;
/* Where the IMPORTED_FLOAT_INPUTS values go. Fill it before each call, since a call overwrites it. */
float *imported_float_input(imported_float_arena *a);

/* Runs the network. The IMPORTED_FLOAT_OUTPUTS values lie in the arena, until it is next written. */
const float *imported_float_invoke(imported_float_arena *a);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define IMPORTED_FLOAT_ASM_STACK_BYTES 48

/* 0 if this build gives the bits that Python gave; else the number of the first layer that does
 * not. It overwrites the arena. */
int imported_float_self_test(imported_float_arena *a);

#ifdef __cplusplus
}
#endif

#endif
