/* The integer kernel for the Cortex-M0. r4 to r7 hold the offsets of a tile's four weights. */

#define KN_ENTER() \
    ".syntax unified\n push {r4-r7, lr}\n mov r4, r8\n mov r5, r10\n mov r6, r11\n" \
    "push {r0-r6}\n"

/* A reading that fails the guard leaves r0 above zero. bl is the only branch that reaches far. */
#define KN_GUARD_EXIT() "b 3f\n 8: bl 9f\n 3:\n"

#define KN_LEAVE() \
    "movs r0, #0\n 9: add sp, #16\n pop {r4-r6}\n mov r8, r4\n mov r10, r5\n mov r11, r6\n" \
    "pop {r4-r7}\n pop {r1}\n mov lr, r1\n"

#define KN_OFFSETS(b, c, d) "movs r4, #0\n movs r5, #" #b "\n movs r6, #" #c "\n movs r7, #" #d "\n"

#define KN_BIASES() \
    "ldmia r1!, {r2, r3}\n mov r8, r2\n mov r10, r3\n ldmia r1!, {r2, r3}\n mov r11, r2\n mov lr, r3\n"

#define KN_INPUT(offset) "ldrh r2, [r0, #" #offset "]\n"

#define KN_MAC(sum, at) "ldrsb r3, [r1, r" #at "]\n muls r3, r2, r3\n add r" #sum ", r3\n"

#define KN_MAC_WIDE(sum, at) "ldrsh r3, [r1, r" #at "]\n muls r3, r2, r3\n add r" #sum ", r3\n"

/* Outside 0 to 32767, the sign picks which of the two ends. */
#define KN_RELU(sum, shift, offset) \
    "mov r2, r" #sum "\n asrs r2, r2, #" #shift "\n lsrs r3, r2, #15\n beq 3f\n" \
    "asrs r2, r2, #31\n mvns r2, r2\n lsrs r2, r2, #17\n 3: strh r2, [r0, #" #offset "]\n"

#define KN_SUM(sum, offset) "mov r2, r" #sum "\n str r2, [r0, #" #offset "]\n"
