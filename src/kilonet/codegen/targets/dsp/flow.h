/* Thumb-2 frames, pointers and loops for tensor layers. Numbers name registers, and r13 is sp. */

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"

#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"

#define KN_LABEL(label) #label ":\n"

#define KN_SET(r, value) "mov r" #r ", #" #value "\n"

#define KN_SET_WIDE(r, low, high) "movw r" #r ", #" #low "\n movt r" #r ", #" #high "\n"

#define KN_COPY(to, from) "mov r" #to ", r" #from "\n"

#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"

#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"

#define KN_ADD(r, a, b) "add r" #r ", r" #a ", r" #b "\n"

#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"

#define KN_LOAD_BYTE(r, base, offset) "ldrsb r" #r ", [r" #base ", #" #offset "]\n"

#define KN_LOAD_BITS(r, base, offset) "ldrb r" #r ", [r" #base ", #" #offset "]\n"

#define KN_LOAD_HALF(r, base, offset) "ldrh r" #r ", [r" #base ", #" #offset "]\n"

#define KN_LOAD_SIGNED_HALF(r, base, offset) "ldrsh r" #r ", [r" #base ", #" #offset "]\n"

#define KN_LOAD_AT(r, base, index) "ldr r" #r ", [r" #base ", r" #index "]\n"

#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"

#define KN_STORE_HALF(r, base, offset) "strh r" #r ", [r" #base ", #" #offset "]\n"

#define KN_STORE_BYTE(r, base, offset) "strb r" #r ", [r" #base ", #" #offset "]\n"

/* Grows the stack, and puts r on its top. */
#define KN_SINK(r, bytes) "str r" #r ", [sp, #-" #bytes "]!\n"

#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"

#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"

#define KN_UNTIL(r, end, label) "cmp r" #r ", r" #end "\n bne " #label "b\n"

/* For a count that only the caller knows: take `n` off it, and loop while that leaves enough. */
#define KN_SKIP_IF_UNDER(r, n, label) "subs r" #r ", #" #n "\n blt " #label "f\n"

#define KN_WHILE_LEFT(r, n, label) "subs r" #r ", #" #n "\n bge " #label "b\n"
