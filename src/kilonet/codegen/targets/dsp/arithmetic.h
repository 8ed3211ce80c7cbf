/* int8 arithmetic on cores with the DSP extension. Numbers name registers. */

/* Bytes 0 and 2 of a word, or bytes 1 and 3, as two 16-bit numbers. */
#define KN_EVEN(r, word) "sxtb16 r" #r ", r" #word "\n"

#define KN_ODD(r, word) "sxtb16 r" #r ", r" #word ", ror #8\n"

/* r = sum + two products. */
#define KN_MAC2(r, w, x, sum) "smlad r" #r ", r" #w ", r" #x ", r" #sum "\n"

#define KN_MAC2_CROSSED(r, a, b, sum) "smladx r" #r ", r" #a ", r" #b ", r" #sum "\n"

#define KN_TIMES2(r, a, b) "smuad r" #r ", r" #a ", r" #b "\n"

#define KN_TIMES2_CROSSED(r, a, b) "smuadx r" #r ", r" #a ", r" #b "\n"

/* r = sum + one product, of the bottom or top half of each. */
#define KN_MAC_BB(r, w, x, sum) "smlabb r" #r ", r" #w ", r" #x ", r" #sum "\n"

#define KN_MAC_BT(r, w, x, sum) "smlabt r" #r ", r" #w ", r" #x ", r" #sum "\n"

#define KN_MAC_TB(r, w, x, sum) "smlatb r" #r ", r" #w ", r" #x ", r" #sum "\n"

#define KN_MAC_TT(r, w, x, sum) "smlatt r" #r ", r" #w ", r" #x ", r" #sum "\n"

#define KN_MAC(r, w, x, sum) "mla r" #r ", r" #w ", r" #x ", r" #sum "\n"

/* r holds 256 times one channel's sum, plus the other's. */
#define KN_SPLIT(r, other) "sub r" #r ", r" #r ", r" #other "\n asr r" #r ", r" #r ", #8\n"

/* The byte in r becomes the lowest of the word, whose highest is lost. */
#define KN_SHIFT_IN(r, word) "orr r" #r ", r" #r ", r" #word ", lsl #8\n"

#define KN_OLDEST(word) "asr r" #word ", r" #word ", #24\n"

/* Four bytes at once: flip the signs' bits, so that they count from -128; and a saturating sum. */
#define KN_FLIP(r) "eor r" #r ", r" #r ", #0x80808080\n"

#define KN_ADD_BYTES(r, other) "uqadd8 r" #r ", r" #r ", r" #other "\n"

#define KN_SUBTRACT(r, a, b) "sub r" #r ", r" #a ", r" #b "\n"

#define KN_RAISE(r, a, bits) "lsl r" #r ", r" #a ", #" #bits "\n"

/* a times the lower or the upper half of `root`, over 2^16 and rounded down. */
#define KN_BY_COSINE(r, a, root) "smulwb r" #r ", r" #a ", r" #root "\n"

#define KN_BY_SINE(r, a, root) "smulwt r" #r ", r" #a ", r" #root "\n"

#define KN_PLUS_BY_SINE(r, a, root) "smlawt r" #r ", r" #a ", r" #root ", r" #r "\n"

#define KN_ADD_SQUARE(low, high, a) "smlal r" #low ", r" #high ", r" #a ", r" #a "\n"

#define KN_SQUARE(low, high, a) "smull r" #low ", r" #high ", r" #a ", r" #a "\n"

#define KN_ADD_LONG(low, high, a, b) \
    "adds r" #low ", r" #low ", r" #a "\n adc r" #high ", r" #high ", r" #b "\n"

/* `top` is the upper word of the largest power so far. At the offset lie a mark and the lower word.
 * The mark is `count`, inverted if `mask` is -1. */
#define KN_KEEP_PEAK(spare, low, high, top, base, offset, count, mask) \
    "cmp r" #high ", r" #top "\n blt 9f\n ldr r" #spare ", [r" #base ", #" #offset " + 4]\n" \
    "cmp r" #spare ", r" #low "\n sbcs r" #spare ", r" #top ", r" #high "\n bge 9f\n" \
    "mov r" #top ", r" #high "\n eor r" #spare ", r" #count ", #" #mask "\n" \
    "strd r" #spare ", r" #low ", [r" #base ", #" #offset "]\n 9:\n"

#define KN_LOWER(r, a, bits) "asr r" #r ", r" #a ", #" #bits "\n"

#define KN_UPPER_HALF(r, a) "lsr r" #r ", r" #a ", #16\n"

/* The upper half of a, over 16 bits of b. */
#define KN_PACK_UNDER(r, a, b, shift) "pkhtb r" #r ", r" #a ", r" #b ", asr #" #shift "\n"

#define KN_REPLACE_LOWER(r, a) "pkhbt r" #r ", r" #a ", r" #r "\n"

#define KN_REPLACE_UPPER(r, a) "pkhbt r" #r ", r" #r ", r" #a ", lsl #16\n"

/* Of both halves at once: the sum, held from 0 to 2^bits - 1; and the larger. */
#define KN_ADD_HALVES(r, other, bits) \
    "sadd16 r" #r ", r" #r ", r" #other "\n usat16 r" #r ", #" #bits ", r" #r "\n"

#define KN_LARGER_HALVES(r, other, spare) \
    "ssub16 r" #spare ", r" #r ", r" #other "\n sel r" #r ", r" #r ", r" #other "\n"

/* r >> shift, held from 0 to 2^bits - 1. */
#define KN_SHIFT_AND_RECTIFY(r, shift, bits) \
    "asr r" #r ", r" #r ", r" #shift "\n usat r" #r ", #" #bits ", r" #r "\n"

#define KN_TIMES_BB(r, a, b) "smulbb r" #r ", r" #a ", r" #b "\n"

#define KN_TIMES_TT(r, a, b) "smultt r" #r ", r" #a ", r" #b "\n"

/* Two products of halves, added to a 64-bit sum. */
#define KN_ADD_PRODUCTS(low, high, a, b) "smlald r" #low ", r" #high ", r" #a ", r" #b "\n"

#define KN_ADD_CROSSED(low, high, a, b) "smlaldx r" #low ", r" #high ", r" #a ", r" #b "\n"

/* Adds a's lower half times b's upper, less a's upper half times b's lower. */
#define KN_ADD_DETERMINANT(low, high, a, b) "smlsldx r" #low ", r" #high ", r" #a ", r" #b "\n"

/* Those of the `signs` in which a differs from b with its halves swapped. */
#define KN_CHANGED_SIGNS(r, a, b, signs) \
    "eor r" #r ", r" #a ", r" #b ", ror #16\n and r" #r ", r" #r ", #" #signs "\n"

#define KN_COUNT_SIGNS(r, signs) "add r" #r ", r" #r ", r" #signs ", lsr #15\n"

#define KN_RECTIFY(r) "bic r" #r ", r" #r ", r" #r ", asr #31\n"

/* r * fraction / 2^31, rounded. The table has twice the fraction, which reads as 2^32 less. */
#define KN_HIGH(r, twice) "smmlar r" #r ", r" #r ", r" #twice ", r" #r "\n"

#define KN_HIGH_PLUS(r, fraction, addend) "smmla r" #r ", r" #r ", r" #fraction ", r" #addend "\n"

/* So that the shift that follows rounds a half away from zero. */
#define KN_LEAN(r) "add r" #r ", r" #r ", r" #r ", asr #31\n"

/* A rounding shift, as a product with 2^(32 - shift). Then the zero point. */
#define KN_SHIFT(r, power, zero) "smmlar r" #r ", r" #r ", r" #power ", r" #zero "\n"

#define KN_SATURATE(r) "ssat r" #r ", #8, r" #r "\n"

#define KN_SHIFT_AND_SATURATE(r, shift) "ssat r" #r ", #8, r" #r ", asr #" #shift "\n"

#define KN_AT_LEAST(r, end) "cmp r" #r ", #" #end "\n it lt\n movlt r" #r ", #" #end "\n"

#define KN_AT_MOST(r, end) "cmp r" #r ", #" #end "\n it gt\n movgt r" #r ", #" #end "\n"
