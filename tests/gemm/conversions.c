/* Conversions inside kernels, code by code: on the way to the matrix unit, and on the way to C. */
#include "tests/gemm/rig/rig.h"

#include <math.h>

static ckj_error error;
static const char *const targets[] = {"gfx942", "gfx950", "gfx1100", "gfx1201"};
static const ckj_type types[] = {CKJ_E4M3, CKJ_E5M2, CKJ_E4M3FNUZ, CKJ_E5M2FNUZ,
                                 CKJ_BF16, CKJ_F16,  CKJ_I8};
enum { TARGETS = COUNT_OF(targets), FP8_TYPES = 4, CASES = 6 };

/* Runs, and compares the first column of C with that of an input. */
static void assert_passes_through(rig *r, int slot)
{
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(trial_run(&r->o, (trial_options){.unchecked = true}, &r->trial, &error));
    const tensor *c = &r->o.tensors[TENSOR_C];
    for (int64_t row = 0; row < c->rows; row++) {
        const double given = tensor_get(&r->o.tensors[slot], 0, row, 0);
        const double expected = number_round(c->layout.type, given);
        const double got = number_get(c->layout.type, c->result, tensor_index(c, 0, row, 0));
        if (got != expected && !(isnan(got) && isnan(expected)))
            ck_abort_msg("%s: %s: %a became %a, not %a", ckj_context_target(r->o.context), r->text,
                         given, got, expected);
    }
}

/* Against its own type an operand may go to an 8-bit instruction; against f16 it is widened. */
START_TEST(every_fp8_code_is_multiplied_exactly)
{
    const char *type = ckj_type_name(types[_i / TARGETS]);
    for (int mixed = 0; mixed < 2; mixed++) {
        rig *r =
            rig_open(host(targets[_i % TARGETS]), "gemm m=256 n=16 k=1 a=%s b=%s c=f32 align=16",
                     type, mixed ? "f16" : type);
        for (int code = 0; code < 256; code++)
            r->o.tensors[TENSOR_A].host[code] = (uint8_t)code;
        rig_fill(r, TENSOR_B, 1);
        assert_passes_through(r, TENSOR_A);
    }
}

/* For 256 codes, among them the extremes: the value, the tie above it and that tie's neighbours. */
START_TEST(results_round_to_nearest_even)
{
    const ckj_type type = types[_i / TARGETS];
    rig *r =
        rig_open(host(targets[_i % TARGETS]), "gemm m=%d n=8 k=8 c=%s epilogue=x1 d=f32:m align=16",
                 256 * CASES + 4, ckj_type_name(type));
    float *values = (float *)r->o.tensors[TENSOR_D].host;
    for (int i = 0; i < 256; i++) {
        const int code = number_bits(type) == 8 ? i : i << 8 | (i % 4 == 3 ? 0xFF : i % 4 * 0x3F);
        const float x = (float)number_get(type, &code, 0);
        const float tie = x + copysignf((float)number_slack(type, fabsf(x)), x);
        const float cases[CASES] = {x,    tie,  nextafterf(tie, 0), nextafterf(tie, 2 * tie),
                                    -tie, 3 * x};
        values = mempcpy(values, cases, sizeof cases);
    }
    memcpy(values, (float[]){NAN, INFINITY, -INFINITY, 0x1.FFp127F}, 4 * sizeof(float));
    assert_passes_through(r, TENSOR_D);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_fp8_code_is_multiplied_exactly, 0, FP8_TYPES * TARGETS);
    tcase_add_loop_test(tests, results_round_to_nearest_even, 0, COUNT_OF(types) * TARGETS);
}
