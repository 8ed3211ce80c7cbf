/* The integer kernel for cores with the DSP extension: two products to an instruction. */

/* No register is left to end a loop over inputs, so the stack holds that end, at 16. */
#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n push {r2-r4}\n sub sp, #8\n"

/* A reading that fails the guard leaves r0 above zero. */
#define KN_LEAVE() "movs r0, #0\n 8: add sp, #20\n pop {r4-r8, r10, r11, lr}\n"

#define KN_READINGS() \
    "ldrd r3, r4, [r0], #8\n ldmia r1!, {r5-r8, r10, r11}\n subs r3, r3, r5\n sub r4, r4, r8\n" \
    "cmp r3, r6\n it ls\n cmpls r4, r10\n bhi 8f\n" \
    "muls r3, r7, r3\n mul r4, r4, r11\n pkhtb r4, r4, r3, asr #16\n str r4, [r2], #4\n"

#define KN_BIASES() "ldmia r1!, {r8, r10, r11, lr}\n"

#define KN_FETCH(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"

#define KN_FETCH_BLOCK(offset) "ldmia r1!, {r4-r7}\n ldrd r2, r3, [r0, #" #offset "]\n"

/* A word of 8-bit weights serves two neurons and the two inputs in x. */
#define KN_MAC4(a, b, word, x) \
    "sxtb16 r12, r" #word "\n sxtb16 r" #word ", r" #word ", ror #8\n" \
    "smlad r" #a ", r12, r" #x ", r" #a "\n smlad r" #b ", r" #word ", r" #x ", r" #b "\n"

#define KN_MAC2(a, word, x) "sxtb16 r12, r" #word "\n smlad r" #a ", r12, r" #x ", r" #a "\n"

#define KN_MAC2_WIDE(a, word, x) "smlad r" #a ", r" #word ", r" #x ", r" #a "\n"

#define KN_RELU(sum, shift, offset) \
    "usat r2, #15, r" #sum ", asr #" #shift "\n strh r2, [r0, #" #offset "]\n"

#define KN_SUM(sum, offset) "str r" #sum ", [r0, #" #offset "]\n"
