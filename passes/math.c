/* Expands activations into arithmetic, and widens the operations that narrow floats lack.
 *
 * In f32 they rest on the chip's exp2 and reciprocal. In f64 they are series alone. */
#include "passes/pass.h"

#include <math.h>

/* Phi(-x) = t P(2 t - 1) exp(-x^2 / 2) for x >= 0, where t = 4 / (4 + x). These are P's
 * coefficients, lowest first, from interpolation at 10 and 25 Chebyshev nodes. */
static const double tail_f32[] = {0.188821282,    0.151974149,   0.0967843899,    0.0466310461,
                                  0.0150988284,   0.00188031388, -0.000869049115, -0.00039393802,
                                  3.23350308e-05, 4.06540789e-05};
static const double tail_f64[] = {
    0.18882128260393788,     0.15197416049297308,     0.096784350185553633,
    0.046630464489908832,    0.015099143722734017,    0.0018850472418548913,
    -0.00086992309184710391, -0.00040770461695161111, 3.3336078175076961e-05,
    5.7773754998001622e-05,  -4.7706627133566973e-07, -8.7862806400314539e-06,
    1.7918159946762539e-07,  1.4804097004947042e-06,  -1.5749935662910555e-07,
    -2.5620812652365808e-07, 6.8179402081559632e-08,  3.9956691526096692e-08,
    -2.1783236553668727e-08, -4.4704681023758538e-09, 5.4011067106801011e-09,
    1.5052509319878688e-10,  -9.4951046498936211e-10, 2.935526884811767e-11,
    8.7892310667023229e-11};

static ckj_value like(ckj_value x, double number)
{
    return ckj_number(x->builder, x->type, x->count, number);
}

static ckj_value times(ckj_value x, ckj_value y)
{
    return ckj_binary(CKJ_MUL, x, y);
}

static ckj_value affine(ckj_value x, double slope, double intercept)
{
    return ckj_ternary(CKJ_FMA, x, like(x, slope), like(x, intercept));
}

/* A NaN counts as not below. */
static ckj_value if_below(ckj_value x, double bound, ckj_value then, ckj_value otherwise)
{
    return ckj_ternary(CKJ_SELECT, ckj_with_number(CKJ_LESS, x, bound), then, otherwise);
}

/* Unlike min and max, this keeps a NaN. */
static ckj_value clamp(ckj_value x, double bound)
{
    x = if_below(x, -bound, like(x, -bound), x);
    return if_below(ckj_unary(CKJ_NEG, x), -bound, like(x, bound), x);
}

static ckj_value polynomial(ckj_value x, const double *coefficients, int count)
{
    ckj_value sum = like(x, coefficients[--count]);
    while (count)
        sum = ckj_ternary(CKJ_FMA, sum, x, like(x, coefficients[--count]));
    return sum;
}

static ckj_value reciprocal(ckj_value x)
{
    return x->type == CKJ_F32 ? ckj_native(CKJ_I_RECIPROCAL, x)
                              : ckj_binary(CKJ_DIV, like(x, 1), x);
}

/* exp(x) - 1 by Taylor's series, for |x| up to ln(2) / 2. */
static ckj_value small_expm1(ckj_value x)
{
    double coefficients[13] = {1};
    for (size_t i = 1; i < COUNT_OF(coefficients); i++)
        coefficients[i] = coefficients[i - 1] / (double)(i + 1);
    return times(x, polynomial(x, coefficients, x->type == CKJ_F32 ? 7 : 13));
}

/* Adding this to an f64 rounds it to an integer, which the sum's low bits then hold. */
static const double rounder = 0x1.8p52;

static ckj_value rounded_product(ckj_value x, double factor)
{
    return ckj_with_number(CKJ_SUB, affine(x, factor, rounder), rounder);
}

static ckj_value power_of_two(ckj_value integer)
{
    ckj_value biased = ckj_bitcast(ckj_with_number(CKJ_ADD, integer, rounder + 1023), CKJ_I64);
    return ckj_bitcast(ckj_with_bits(CKJ_SHL, biased, 52), CKJ_F64);
}

static ckj_value exponential(ckj_value x)
{
    if (x->type == CKJ_F32)
        return ckj_native(CKJ_I_EXP2, ckj_with_number(CKJ_MUL, x, M_LOG2E));

    /* x = n ln(2) + r. 2^n comes in two halves, since it alone may be out of range. */
    static const double ln2_rest = 2.3190468138462996e-17;
    x = clamp(x, 750);
    ckj_value n = rounded_product(x, M_LOG2E), half = rounded_product(n, 0.5);
    ckj_value r = ckj_ternary(CKJ_FMA, n, like(x, -M_LN2), x);
    r = ckj_ternary(CKJ_FMA, n, like(x, -ln2_rest), r);
    ckj_value mantissa = ckj_with_number(CKJ_ADD, small_expm1(r), 1);
    mantissa = times(mantissa, power_of_two(half));
    return times(mantissa, power_of_two(ckj_binary(CKJ_SUB, n, half)));
}

/* tanh(x) = e / (e + 2), where e = exp(2 x) - 1. */
static ckj_value hyperbolic_tangent(ckj_value x)
{
    x = ckj_with_number(CKJ_MUL, clamp(x, 20), 2);
    ckj_value near = small_expm1(x), far = ckj_with_number(CKJ_SUB, exponential(x), 1);
    ckj_value e = if_below(ckj_unary(CKJ_ABS, x), M_LN2 / 2, near, far);
    return times(e, reciprocal(ckj_with_number(CKJ_ADD, e, 2)));
}

/* x / (1 + exp(-gate)) */
static ckj_value gated(ckj_value x, ckj_value gate)
{
    return times(x, reciprocal(ckj_with_number(CKJ_ADD, exponential(ckj_unary(CKJ_NEG, gate)), 1)));
}

static ckj_value gelu_tanh(ckj_value x)
{
    const double slope = 2 * sqrt(2 / M_PI);
    return gated(x, times(x, affine(times(x, x), slope * 0.044715, slope)));
}

static ckj_value gelu(ckj_value x)
{
    ckj_value t = reciprocal(affine(ckj_unary(CKJ_ABS, x), 0.25, 1)), u = affine(t, 2, -1);
    ckj_value tail = x->type == CKJ_F32 ? polynomial(u, tail_f32, COUNT_OF(tail_f32))
                                        : polynomial(u, tail_f64, COUNT_OF(tail_f64));
    tail = times(tail, t);
    tail = times(tail, exponential(ckj_with_number(CKJ_MUL, times(x, x), -0.5)));
    return times(x, if_below(x, 0, tail, affine(tail, -1, 1)));
}

/* NULL for an operation that the emitter knows. */
static ckj_value expand(ckj_op op, ckj_value x)
{
    switch (op) {
    case CKJ_EXP:
        return exponential(x);
    case CKJ_TANH:
        return hyperbolic_tangent(x);
    case CKJ_RELU:
        return if_below(x, 0, like(x, 0), x);
    case CKJ_GELU:
        return gelu(x);
    case CKJ_GELU_TANH:
        return gelu_tanh(x);
    case CKJ_SILU:
        return gated(x, x);
    default:
        return NULL;
    }
}

static bool needs_widening(ckj_op op, ckj_type type)
{
    if (op == CKJ_SELECT || !ckj_is_float(type) || ckj_types[type].bits >= 32)
        return false;
    return type != CKJ_F16 || (op != CKJ_ADD && op != CKJ_SUB && op != CKJ_MUL && op != CKJ_FMA);
}

static ckj_value widen(const ckj_inst *inst)
{
    const ckj_op op = (ckj_op)inst->number;
    ckj_value x[3] = {ckj_convert(inst->operands[0], CKJ_F32)};
    for (int i = 1; i < inst->operand_count; i++)
        x[i] = ckj_convert(inst->operands[i], CKJ_F32);
    ckj_value wide = expand(op, x[0]);
    return ckj_convert(wide ? wide : ckj_operate(op, x, inst->operand_count), inst->result->type);
}

static void visit(ckj_builder *b, ckj_inst *inst, void *user)
{
    (void)b, (void)user;
    if (inst->opcode != CKJ_I_OP)
        return;
    const ckj_op op = (ckj_op)inst->number;
    ckj_value x = inst->operands[0];
    ckj_value result = needs_widening(op, x->type) ? widen(inst) : expand(op, x);
    if (result)
        ckj_replace(inst, result);
}

void ckj_expand_math(ckj_builder *b)
{
    ckj_each_inst(b, visit, NULL);
}
