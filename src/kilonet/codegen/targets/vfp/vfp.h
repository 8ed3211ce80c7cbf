/* The float32 kernel for Arm's FPU. Numbers name the registers s0 to s31. */

#define KN_LOAD(from, first, last) "vldmia %[" #from "]!, {s" #first "-s" #last "}\n"

#define KN_LOAD_ONE(from, s) "vldmia %[" #from "]!, {s" #s "}\n"

#define KN_STORE_ONE(to, s) "vstmia %[" #to "]!, {s" #s "}\n"

#define KN_STORE(to, first, last) "vstmia %[" #to "]!, {s" #first "-s" #last "}\n"

/* A multiply and an add take 2 cycles and round twice; vfma takes 3 and rounds once. */
#define KN_MUL(d, s) "vmul.f32 s" #d ", s" #d ", s" #s "\n"

#define KN_ADD(d, s) "vadd.f32 s" #d ", s" #d ", s" #s "\n"

#define KN_SUB(d, s) "vsub.f32 s" #d ", s" #d ", s" #s "\n"

/* h + |h| is twice ReLU. The weights that follow are halved to match, which changes no bit. */
#define KN_ABS(d, s) "vabs.f32 s" #d ", s" #s "\n"

/* The carry flag stays set while each |reading - offset| is within its reach. */
#define KN_GUARD_START() "cmp %[w], #0\n"

/* The bits of floats order like their sizes, with infinity and NaN above all others. */
#define KN_GUARD_PAIR(from, first, second) \
    "vmov %[a], %[b], s" #first ", s" #second "\n ldrd %[c], %[d], [%[" #from "]], #8\n" \
    "itt cs\n cmpcs %[c], %[a], lsl #1\n cmpcs %[d], %[b], lsl #1\n"

#define KN_GUARD_ONE(from, s) \
    "vmov %[a], s" #s "\n ldr %[c], [%[" #from "]], #4\n it cs\n cmpcs %[c], %[a], lsl #1\n"

#define KN_GUARD_END(label) "mov %[a], #-1\n bcc " #label "f\n"

/* ReLU by skipping: an input of zero or less adds nothing. A zero marks the end. */
#define KN_END_MARK() "mov %[a], #0\n str %[a], [%[end]]\n"

#define KN_NEXT_POSITIVE(s, bytes) \
    "b 5f\n" \
    "4: cmp %[in], %[end]\n bhi 7f\n add %[w], #" #bytes "\n" \
    "5: ldr %[a], [%[in]], #4\n cmp %[a], #0\n ble 4b\n" \
    "6: vmov s" #s ", %[a]\n"

#define KN_WHILE_POSITIVE() "ldr %[a], [%[in]], #4\n cmp %[a], #0\n bgt 6b\n b 4b\n 7:\n"

#define KN_BETTER(best, s, index) \
    "vcmp.f32 s" #s ", s" #best "\n vmrs APSR_nzcv, fpscr\n" \
    "itt gt\n vmovgt.f32 s" #best ", s" #s "\n movgt %[a], #" #index "\n"

#define KN_BETTER_LAST(best, s, index) \
    "vcmp.f32 s" #s ", s" #best "\n vmrs APSR_nzcv, fpscr\n it gt\n movgt %[a], #" #index "\n"
