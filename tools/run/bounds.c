/* Each operation passes its operands' radii on through its slope, and adds its own error. */
#include "tools/run/bounds.h"
#include "tools/run/numbers.h"

#include <float.h>
#include <math.h>

static const ball anything = {0, INFINITY};

double roundoff(ckj_type precision)
{
    return precision == CKJ_F64 ? DBL_EPSILON : FLT_EPSILON;
}

static double reach(ball x)
{
    return fabs(x.mid) + x.radius;
}

/* Adds an error of `units` roundoffs of `size`, and allows for flushed subnormals and overflow. */
static ball widen(ball x, double units, double size, ckj_type precision)
{
    const bool single = precision == CKJ_F32;
    if (!isfinite(x.mid))
        return isnan(x.mid) || x.radius == 0 ? (ball){x.mid, 0} : anything;
    x.radius += units * roundoff(precision) * size + (single ? FLT_MIN : DBL_MIN);
    return reach(x) < (single ? FLT_MAX : DBL_MAX) ? x : anything;
}

static ball rounded(ball x, ckj_type precision)
{
    const bool is_exact = x.radius == 0 && precision == CKJ_F32 && (float)x.mid == x.mid;
    return is_exact ? x : widen(x, 1, reach(x), precision);
}

ball ball_of(double x, ckj_type precision)
{
    return precision == CKJ_F64 ? (ball){x, 0} : rounded((ball){x, 0}, precision);
}

static ball between(double low, double high)
{
    if (low == high)
        return (ball){low, 0};
    if (!isfinite(high - low))
        return anything;
    /* The ends are results that a kernel may give exactly, so rounding must not cut them off. */
    ball x = {low + (high - low) / 2, 0};
    x.radius = fmax(high - x.mid, x.mid - low);
    if (x.mid - x.radius > low || x.mid + x.radius < high)
        x.radius = nextafter(x.radius, INFINITY);
    return x;
}

ball ball_round(ball x, ckj_type type)
{
    if (isnan(x.mid))
        return (ball){number_round(type, x.mid), 0};
    return between(number_round(type, x.mid - x.radius), number_round(type, x.mid + x.radius));
}

/* An activation has a slope of at most 1.2. Its approximations err in proportion to x, or for tanh
 * to 1, since they subtract numbers of that size. */
static ball activation(double value, ball x, double size, ckj_type precision)
{
    return isinf(x.mid) ? anything : widen((ball){value, 1.2 * x.radius}, 16, size, precision);
}

static ball square_root(ball x, ckj_type precision)
{
    if (fabs(x.mid) < x.radius)
        return anything;
    const double root = sqrt(x.mid), radius = x.radius ? root - sqrt(x.mid - x.radius) : 0;
    return widen((ball){root, radius}, 4, root, precision);
}

static ball unary(ckj_op op, ball x, ckj_type precision)
{
    const double v = x.mid;
    switch (op) {
    case CKJ_NEG:
        return (ball){-v, x.radius};
    case CKJ_ABS:
        return (ball){fabs(v), x.radius};
    case CKJ_RELU:
        return isnan(v) ? anything : between(fmax(v - x.radius, 0), fmax(v + x.radius, 0));
    case CKJ_SQRT:
        return square_root(x, precision);
    case CKJ_EXP:
        return widen((ball){exp(v), exp(v) * expm1(x.radius)}, 4 + reach(x), exp(v + x.radius),
                     precision);
    case CKJ_TANH:
        return activation(tanh(v), x, 1, precision);
    case CKJ_GELU:
        return activation(v * erfc(-v * M_SQRT1_2) / 2, x, reach(x), precision);
    case CKJ_GELU_TANH:
        return activation(v / (1 + exp(-sqrt(8 / M_PI) * (v + 0.044715 * v * v * v))), x, reach(x),
                          precision);
    default:
        return activation(v / (1 + exp(-v)), x, reach(x), precision);
    }
}

static ball product(ball x, ball y)
{
    return (ball){x.mid * y.mid,
                  (y.radius ? reach(x) * y.radius : 0) + (x.radius ? fabs(y.mid) * x.radius : 0)};
}

static ball quotient(ball x, ball y, ckj_type precision)
{
    if (fabs(y.mid) <= y.radius)
        return anything;
    const double mid = x.mid / y.mid;
    const ball exact = {mid, (x.radius + fabs(mid) * y.radius) / (fabs(y.mid) - y.radius)};
    return widen(exact, 4, reach(exact), precision);
}

static ball extremum(double (*pick)(double, double), ball x, ball y)
{
    if (isnan(x.mid) || isnan(y.mid))
        return isnan(x.mid) ? y : x;
    return between(pick(x.mid - x.radius, y.mid - y.radius),
                   pick(x.mid + x.radius, y.mid + y.radius));
}

static ball comparison(bool outcome, ball x, ball y)
{
    const double doubt = x.radius + y.radius;
    return doubt > 0 && fabs(x.mid - y.mid) <= doubt ? between(0, 1) : (ball){outcome, 0};
}

static ball selection(ball condition, ball x, ball y)
{
    if (condition.radius == 0 || fabs(condition.mid) > condition.radius)
        return condition.mid != 0 ? x : y;
    if (isnan(x.mid) || isnan(y.mid))
        return anything;
    return between(fmin(x.mid - x.radius, y.mid - y.radius),
                   fmax(x.mid + x.radius, y.mid + y.radius));
}

ball ball_apply(ckj_op op, ball x, ball y, ckj_type precision)
{
    if (isinf(x.radius) || isinf(y.radius))
        return anything;
    switch (op) {
    case CKJ_ADD:
        return rounded((ball){x.mid + y.mid, x.radius + y.radius}, precision);
    case CKJ_SUB:
        return rounded((ball){x.mid - y.mid, x.radius + y.radius}, precision);
    case CKJ_MUL:
        return rounded(product(x, y), precision);
    case CKJ_DIV:
        return quotient(x, y, precision);
    case CKJ_MIN:
        return extremum(fmin, x, y);
    case CKJ_MAX:
        return extremum(fmax, x, y);
    case CKJ_LESS:
        return comparison(x.mid < y.mid, x, y);
    case CKJ_EQUAL:
        return comparison(x.mid == y.mid, x, y);
    default:
        return unary(op, x, precision);
    }
}

static ball evaluate(const ckj_formula_term *term, const ball *earlier, ckj_type precision)
{
    const ball x = earlier[term->operand[0]];
    if (term->op < CKJ_ADD)
        return ball_apply(term->op, x, (ball){0}, precision);
    const ball y = earlier[term->operand[1]];
    if (term->op == CKJ_SELECT)
        return selection(x, y, earlier[term->operand[2]]);
    if (term->op == CKJ_FMA)
        return ball_apply(CKJ_ADD, ball_apply(CKJ_MUL, x, y, precision), earlier[term->operand[2]],
                          precision);
    return ball_apply(term->op, x, y, precision);
}

ball ball_formula(const ckj_formula *formula, const ball *inputs, ckj_type precision)
{
    ball values[CKJ_MAX_TERMS], last = anything;
    for (int i = 0; i < formula->count; i++) {
        const ckj_formula_term *term = &formula->terms[i];
        last = term->kind == CKJ_TERM_INPUT    ? inputs[term->operand[0]]
               : term->kind == CKJ_TERM_NUMBER ? ball_of(term->number, precision)
                                               : evaluate(term, values, precision);
        values[i] = last;
    }
    return last;
}
