/* Float convolutions on Arm's FPU. Numbers name core registers or single-precision ones. */

#define KN_FETCH(base, first, last) "vldmia r" #base "!, {s" #first "-s" #last "}\n"

#define KN_FETCH_ONE(base, s) "vldmia r" #base "!, {s" #s "}\n"

#define KN_PUT(base, first, last) "vstmia r" #base "!, {s" #first "-s" #last "}\n"

#define KN_FETCH_AT(base, s) "vldr s" #s ", [r" #base "]\n"

#define KN_PUT_AT(base, s) "vstr s" #s ", [r" #base "]\n"

#define KN_FLOAT_COPY(to, from) "vmov.f32 s" #to ", s" #from "\n"

#define KN_TIMES(s, a, b) "vmul.f32 s" #s ", s" #a ", s" #b "\n"

#define KN_PLUS(s, a) "vadd.f32 s" #s ", s" #s ", s" #a "\n"

#define KN_FLOAT_SUM(s, a, b) "vadd.f32 s" #s ", s" #a ", s" #b "\n"

#define KN_FROM_BITS(s, r) "vmov s" #s ", r" #r "\n"

#define KN_BITS(r, s) "vmov r" #r ", s" #s "\n"

/* Floats above zero order as their bits do. */
#define KN_LESSER(r, end) "cmp r" #r ", r" #end "\n it gt\n movgt r" #r ", r" #end "\n"
