/* Thumb-2 pointers, loops and branches. One macro to a paragraph; a model gets those it uses. */

#define KN_LABEL(label) #label ":\n"

#define KN_SET(r, value) "mov %[" #r "], #" #value "\n"

#define KN_COPY(r, base) "mov %[" #r "], %[" #base "]\n"

#define KN_ADVANCE(r, base, bytes) "addw %[" #r "], %[" #base "], #" #bytes "\n"

#define KN_REWIND(r, base, bytes) "subw %[" #r "], %[" #base "], #" #bytes "\n"

#define KN_LEAP(r, base, bytes) "add %[" #r "], %[" #base "], #" #bytes "\n"

/* teq leaves the carry flag, which holds the guard's verdict, alone. */
#define KN_UNTIL_END(r, label) "teq %[" #r "], %[end]\n bne " #label "b\n"

#define KN_COUNT_DOWN(r, label) "subs %[" #r "], #1\n bne " #label "b\n"

/* The last tile steps back, so that it ends with the layer's last neuron. */
#define KN_OVERLAP(r, bytes) "cmp %[" #r "], #1\n it eq\n subeq %[out], #" #bytes "\n"

#define KN_SKIP_IF_NULL(r, label) "cbz %[" #r "], " #label "f\n"
