#include "tools/run/sweep.h"
#include "tools/run/numbers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef enum {
    TYPES,
    U4,
    MX,
    COMPLEX,
    SCALE,
    PRESHUFFLE,
    FUSION,
    EPILOGUE,
    STORE,
    SCALARS,
    BATCH,
    GROUPS,
    DYNAMIC,
    ALIGN,
    SPLIT,
    PLAN,
    FEATURE_COUNT,
} feature;

const char *const sweep_features[] = {
    "types",   "u4",    "mx",     "complex", "scale", "preshuffle", "fusion", "epilogue", "store",
    "scalars", "batch", "groups", "dynamic", "align", "split",      "plan",   NULL,
};

typedef struct {
    dice dice;
    char *text;
    bool uses[FEATURE_COUNT];
    int64_t m, n, k, batch;
    ckj_type a, b, c;
    bool shares_c;
} sketch;

#define ONE_OF(type, ...) \
    ((type[]){__VA_ARGS__})[dice_below(&s->dice, sizeof((type[]){__VA_ARGS__}) / sizeof(type))]
#define WORD(...) ONE_OF(const char *, __VA_ARGS__)
#define FP8_TYPES CKJ_E4M3, CKJ_E5M2, CKJ_E4M3FNUZ, CKJ_E5M2FNUZ
#define OUTPUT_TYPES CKJ_F16, CKJ_BF16, CKJ_F32, CKJ_F32, CKJ_F64, CKJ_I8, CKJ_I32, FP8_TYPES

/* Arguments are evaluated in no fixed order, so no call here draws twice among its own. */
static TOOL_PRINTF(2, 3) void say(sketch *s, const char *format, ...)
{
    const size_t used = strlen(s->text);
    va_list args;
    va_start(args, format);
    vsnprintf(s->text + used, SWEEP_TEXT_BYTES - used, format, args);
    va_end(args);
}

static bool one_in(sketch *s, int64_t n)
{
    return dice_below(&s->dice, n) == 0;
}

/* Of two features that exclude each other, drops one. */
static void keep_either(sketch *s, feature x, feature y)
{
    if (s->uses[x] && s->uses[y])
        s->uses[one_in(s, 2) ? x : y] = false;
}

static void choose_features(sketch *s, int mask)
{
    static const feature exclusive[][2] = {
        {U4, MX},
        {U4, COMPLEX},
        {MX, COMPLEX},
        {U4, SCALE},
        {MX, SCALE},
        {COMPLEX, SCALE},
        {COMPLEX, PRESHUFFLE},
        {COMPLEX, FUSION},
        {COMPLEX, EPILOGUE},
        {GROUPS, BATCH},
        {GROUPS, SPLIT},
    };
    const int allowed = __builtin_popcount(mask & ((1 << FEATURE_COUNT) - 1));
    for (int f = 0; f < FEATURE_COUNT; f++)
        s->uses[f] = mask >> f & 1 && dice_below(&s->dice, allowed) < (f == TYPES ? 8 : 4);
    for (size_t i = 0; i < TOOL_COUNT(exclusive); i++)
        keep_either(s, exclusive[i][0], exclusive[i][1]);
}

static int64_t draw_size(sketch *s, int64_t most)
{
    const int64_t unit = ONE_OF(int64_t, 1, 1, 1, 2, 8, 8, 16, 64);
    if (one_in(s, 100))
        return 0;
    return one_in(s, 5) ? 1 + dice_below(&s->dice, 17)
                        : unit * (1 + dice_below(&s->dice, most / unit));
}

static void choose_input_types(sketch *s)
{
    s->a = s->b = ONE_OF(ckj_type, CKJ_F16, CKJ_BF16);
    if (s->uses[U4]) {
        s->b = CKJ_U4;
    } else if (s->uses[MX]) {
        s->a = ONE_OF(ckj_type, CKJ_E2M1, CKJ_E2M1, CKJ_E4M3, CKJ_E5M2);
        s->b = ONE_OF(ckj_type, s->a, CKJ_E2M1, CKJ_E4M3, CKJ_E5M2);
    } else if (s->uses[TYPES] && s->uses[COMPLEX]) {
        s->a = s->b = ONE_OF(ckj_type, CKJ_F32, CKJ_F64, CKJ_I8);
    } else if (s->uses[TYPES] || (s->uses[SCALE] && one_in(s, 2))) {
        s->a = s->b = ONE_OF(ckj_type, s->a, CKJ_F32, CKJ_F64, CKJ_I8, CKJ_I8, FP8_TYPES);
        if (s->a != CKJ_F64 && s->a != CKJ_I8 && one_in(s, 3))
            s->b = ONE_OF(ckj_type, CKJ_F16, CKJ_BF16, CKJ_F32, FP8_TYPES, FP8_TYPES);
    }
    s->uses[PRESHUFFLE] &= number_bits(s->b) <= 16;
}

static void say_matrix(sketch *s, char name, ckj_type type, int64_t rows, int64_t cols)
{
    const bool nibbles = number_bits(type) == 4;
    const bool by_rows = nibbles ? name == 'a' : one_in(s, 3) == (name == 'b');
    const int64_t unit = one_in(s, 2) ? 128 / number_bits(type) : 1 + nibbles;
    const int64_t lines = by_rows ? rows : cols, length = by_rows ? cols : rows;
    int64_t ld = length + (nibbles && length % 2);
    say(s, " %c=%s:%s", name, ckj_type_name(type), by_rows ? "row" : "col");

    const bool interleaved = s->batch > 1 && one_in(s, 8);
    const int64_t padded = (blocks_of(length, unit) + dice_below(&s->dice, 3)) * unit;
    if (interleaved || one_in(s, 2)) {
        ld = interleaved ? s->batch * padded : padded;
        say(s, " ld%c=%" PRId64, name, ld);
    }
    const int64_t stride = interleaved ? padded : lines * ld + dice_below(&s->dice, 5) * unit;
    const bool has_many = s->batch > 1 || (s->uses[GROUPS] && name == 'b');
    const bool shared = name == 'c' ? s->shares_c : one_in(s, 5);
    if (has_many && (shared || interleaved || one_in(s, 2)))
        say(s, " stride_%c=%" PRId64, name, shared ? 0 : stride);
}

static bool has_atomic_add(ckj_type type)
{
    return number_bits(type) > 8;
}

static void say_store(sketch *s)
{
    const char *store = "add";
    if (!s->uses[COMPLEX] && has_atomic_add(s->c))
        store = number_bits(s->c) > 16 ? WORD("add", "atomic_add", "atomic_max")
                                       : WORD("add", "atomic_add");
    s->shares_c = s->batch > 1 && store[1] == 't' && one_in(s, 2);
    say(s, " store=%s", store);
}

static void say_scalars(sketch *s)
{
    /* Products of i8 are large: this keeps most results short of saturation. */
    const bool shrink = s->a == CKJ_I8 && (number_bits(s->c) <= 16 || s->uses[EPILOGUE]);
    const bool imaginary = s->uses[COMPLEX] && s->uses[SCALARS];
    if (shrink)
        say(s, " alpha=0.0001%s", imaginary ? "-0.0002i" : "");
    else if (s->uses[SCALARS] && !one_in(s, 4))
        say(s, " alpha=%s",
            imaginary ? WORD("2i", "0.5-1.25i") : WORD("-1", "0.5", "1.7", "3", "0"));
    if (s->uses[SCALARS] && !s->shares_c && !one_in(s, 4))
        say(s, " beta=%s", imaginary ? WORD("1", "1i", "-0.5+2i") : WORD("1", "-2", "0.3"));
}

static void say_quantisation(sketch *s)
{
    const bool bytes = number_bits(s->a) == 8 && number_bits(s->b) == 8;
    if (s->uses[U4]) {
        say(s, "%s", WORD("", " group=32", " group=64", " group=128", " group=256"));
        say(s, "%s", WORD("", " zeros=1"));
    }
    if (s->uses[MX])
        say(s, " scale=mx");
    if (s->uses[SCALE])
        say(s, " scale=%s", bytes && one_in(s, 2) ? "block" : WORD("tensor", "value", "rowcol"));
    if (s->uses[PRESHUFFLE])
        say(s, " preshuffle=%s",
            WORD("1", "1", "1", "tile", "tile k_block=32", "tile k_block=128", "tile k_block=256"));
}

/* Some of these make something of zero, which shows if padding goes through them. */
static void say_fusion(sketch *s, char name)
{
    say(s, " %c_formula=%s", name,
        WORD("x0+x1", "x0*x1", "x0+0.5", "relu(x0)", "silu(x0)*x1", "max(x0,x1)-x2",
             "fma(x0,x1,x2)+x3", "1/(1+abs(x0))", "select(x1<0,x0,-x0)"));
}

static void say_epilogue(sketch *s)
{
    if (one_in(s, 2)) {
        say(s, " epilogue=%s",
            WORD("bias", "bias,relu", "bias,gelu", "add", "silu,mul", "gelu_tanh",
                 "bias,add,mul,relu", "mul,tanh,add"));
        return;
    }
    say(s, " epilogue=%s",
        WORD("x0*x1+x2-x3", "min(max(x0,x1),x2+2)*x3", "select(x1<x2,x0,x3)",
             "t0=x0+x1;t0*t0*x2+x3", "x0/(1+abs(x1))+sqrt(abs(x2))+x3", "exp(-abs(x0*x1))+(x2==x3)",
             "fma(gelu(x0),x1,x3)"));
    for (int i = 0; i < 3; i++) {
        say(s, "%s%s", i ? "," : " d=", ckj_type_name(ONE_OF(ckj_type, s->c, s->c, OUTPUT_TYPES)));
        say(s, ":%s", WORD("mn", "n", "m", "1"));
    }
}

static void say_dynamic(sketch *s)
{
    static const char *const names[] = {"n",     "k",        "lda",      "ldb",     "ldc",
                                        "alpha", "stride_a", "stride_b", "stride_c"};
    say(s, " dynamic=%s", WORD("m", "m", "m", "n", "k"));
    const int64_t rarity = ONE_OF(int64_t, 1, 3, 3, 100);
    for (size_t i = 0; i < TOOL_COUNT(names); i++)
        if (one_in(s, rarity))
            say(s, ",%s", names[i]);
    if (!s->shares_c && one_in(s, rarity))
        say(s, ",beta");
    if (!s->uses[GROUPS] && one_in(s, rarity))
        say(s, ",batch");
}

static void say_split(sketch *s)
{
    const bool may_be_atomic = has_atomic_add(s->c) && !s->uses[EPILOGUE] && !s->uses[STORE];
    say(s, " split_k=%d", ONE_OF(int, 2, 2, 3, 4, 7, 16));
    if (one_in(s, 3))
        say(s, may_be_atomic ? " atomic_split=1" : " batch_invariant=1");
}

static bool target_can_follow(ckj_context *context, const char *text)
{
    ckj_gemm_case *problem = NULL;
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count = 0;
    const bool can = ckj_gemm_parse(text, &problem, NULL) == CKJ_OK &&
                     ckj_gemm_outline(context, &problem->desc, parts, &count, NULL) == CKJ_OK;
    ckj_free(problem);
    return can;
}

/* Which plans fit is the generator's knowledge, so these are drawn until one does. */
static void say_plan(sketch *s, ckj_context *context)
{
    const size_t length = strlen(s->text);
    for (int attempt = 0; attempt < 50; attempt++) {
        say(s, " tile=%d", ONE_OF(int, 16, 32, 48, 64, 64, 96, 128, 128, 256));
        say(s, "x%d", ONE_OF(int, 16, 32, 64, 64, 96, 128, 128, 256));
        say(s, "x%d", ONE_OF(int, 16, 32, 32, 64, 64, 128, 256));
        say(s, "%s", WORD("", "", "", " waves=1x1", " waves=2x2", " waves=1x4", " waves=4x2"));
        say(s, "%s", WORD("", "", " mma=16", " mma=32"));
        if (!one_in(s, 4))
            say(s, " pipeline=%s",
                WORD("v1", "v2", "v3", "v4", "v5", "v1-interwave", "v2-interwave", "one-barrier",
                     "direct", "direct-spread", "ping-pong"));
        say(s, "%s", WORD("", "", "", "", " stages=2", " stages=3"));
        say(s, "%s", WORD("", "", "", "", " ordering=groups", " lds=padded", " lds=linear"));
        if (target_can_follow(context, s->text))
            return;
        s->text[length] = 0;
    }
}

static void say_shape(sketch *s)
{
    s->batch = s->uses[BATCH] ? 2 + dice_below(&s->dice, 3) : 1;
    s->m = draw_size(s, s->batch > 1 ? 140 : 280);
    s->n = draw_size(s, s->batch > 1 ? 140 : 280);
    s->k = draw_size(s, s->m * s->n * s->batch > 10000 ? 300 : 700);
    say(s, "%sgemm m=%" PRId64 " n=%" PRId64 " k=%" PRId64, s->uses[COMPLEX] ? "c" : "", s->m, s->n,
        s->k);
    if (s->uses[BATCH])
        say(s, " batch=%" PRId64 "%s", s->batch, WORD("", " per_batch=1"));
    if (s->uses[GROUPS])
        say(s, " groups=%d", ONE_OF(int, 1, 2, 3, 8, 70));
    if (s->uses[COMPLEX]) {
        say(s, "%s", WORD("", " complex=interleaved"));
        say(s, "%s", WORD("", "", " conj_a=1", " conj_b=1", " conj_a=1 conj_b=1"));
    }
}

static void say_operands(sketch *s)
{
    choose_input_types(s);
    s->c = s->uses[TYPES] ? ONE_OF(ckj_type, OUTPUT_TYPES)
                          : ONE_OF(ckj_type, CKJ_F16, CKJ_BF16, CKJ_F32);
    if (s->uses[STORE])
        say_store(s);
    say_matrix(s, 'a', s->a, s->m, s->k);
    say_matrix(s, 'b', s->b, s->k, s->n);
    say_matrix(s, 'c', s->c, s->m, s->n);
    if (s->uses[TYPES] && one_in(s, 3))
        say(s, " flush_subnormals=1");
    const int fused = s->uses[FUSION] ? ONE_OF(int, 1, 2, 3) : 0;
    if (fused & 1 && number_bits(s->a) > 4)
        say_fusion(s, 'a');
    if (fused & 2 && number_bits(s->b) > 4 && !s->uses[PRESHUFFLE])
        say_fusion(s, 'b');
}

void sweep_problem(ckj_context *context, int features, uint64_t seed, uint64_t index,
                   char text[SWEEP_TEXT_BYTES])
{
    sketch drawn = {.dice = {dice_bits(&(dice){seed}) + index}, .text = text}, *s = &drawn;
    s->dice.state = dice_bits(&s->dice);
    text[0] = 0;
    choose_features(s, features);
    say_shape(s);
    say_operands(s);
    say_scalars(s);
    say_quantisation(s);
    if (s->uses[EPILOGUE])
        say_epilogue(s);
    if (s->uses[DYNAMIC])
        say_dynamic(s);
    if (s->uses[SPLIT])
        say_split(s);
    /* A promise spares the compile of a general kernel that would not run. */
    say(s, "%s", s->uses[ALIGN] ? WORD("", " align=1", " align=4", " align=8") : " align=16");
    if (s->uses[PLAN])
        say_plan(s, context);
}
