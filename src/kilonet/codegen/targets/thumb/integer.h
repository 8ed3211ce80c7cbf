/* The frame of both integer kernels, in instructions that every Cortex-M has.
 * Numbers name registers. r0 walks the inputs, r1 the table, r2 and r3 are scratch, and r8, r10,
 * r11 and r14 hold a tile's sums. r9 is the platform's. The stack holds: at 0 and 4, where the next
 * tile and the layer's end go; at 8, the work array; at 12, the last layer's sums. */

#define KN_LABEL(label) #label ":\n"

#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"

#define KN_KEEP(r, slot) "str r" #r ", [sp, #" #slot "]\n"

#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"

#define KN_BUMP_FAR(r, high, low) \
    "movs r3, #" #high "\n lsls r3, r3, #8\n adds r3, #" #low "\n adds r" #r ", r" #r ", r3\n"

#define KN_FOLLOW(r) "ldr r" #r ", [r" #r "]\n"

#define KN_COPY(to, from) "mov r" #to ", r" #from "\n"

#define KN_UNTIL(end, label) "cmp r0, r" #end "\n bne " #label "b\n"

#define KN_UNTIL_FAR(end, label) "cmp r0, r" #end "\n beq 3f\n b " #label "b\n 3:\n"

/* The guard: reading - low, as an unsigned number, must not pass the range's width. */
#define KN_READING() \
    "ldmia r0!, {r3}\n ldmia r1!, {r4-r6}\n subs r3, r3, r4\n cmp r3, r5\n bhi 8f\n" \
    "muls r3, r6, r3\n lsrs r3, r3, #16\n strh r3, [r2]\n adds r2, #2\n"
