/* Sums and products of index expressions. */
#include "ir/simplify.h"

#include <string.h>

static int64_t multiply_add(ckj_builder *b, int64_t x, int64_t y, int64_t z)
{
    const __int128 result = (__int128)x * y + z;
    if (result < CKJ_UNBOUNDED && result > -CKJ_UNBOUNDED)
        return (int64_t)result;
    ckj_refuse(b, "an index overflows: its limit is 2^62");
    return 1;
}

static bool varies_less(ckj_index x, ckj_index y)
{
    if (x->level != y->level)
        return x->level < y->level;
    return x->depends != y->depends ? x->depends < y->depends : x->id < y->id;
}

static void add_atom(ckj_sum *sum, int64_t factor, ckj_index atom)
{
    ckj_addend *at = sum->addends, *end = at + sum->count;
    while (at < end && varies_less(at->atom, atom))
        at++;
    if (at < end && at->atom == atom) {
        at->factor = multiply_add(sum->builder, factor, 1, at->factor);
        if (at->factor == 0) {
            memmove(at, at + 1, (size_t)(end - at - 1) * sizeof *at);
            sum->count--;
        }
    } else if (sum->count == CKJ_MAX_ADDENDS) {
        ckj_refuse(sum->builder, "an index is a sum of more than %d terms", CKJ_MAX_ADDENDS);
    } else if (factor != 0) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = (ckj_addend){multiply_add(sum->builder, factor, 1, 0), atom};
        sum->count++;
    }
}

void ckj_sum_start(ckj_sum *sum, ckj_builder *builder, int64_t constant)
{
    sum->builder = builder;
    sum->constant = constant;
    sum->count = 0;
}

void ckj_sum_add(ckj_sum *sum, int64_t factor, ckj_index x)
{
    sum->constant = multiply_add(sum->builder, factor, ckj_constant_part(x), sum->constant);
    if (x->op != CKJ_X_CONST && x->op != CKJ_X_SUM)
        add_atom(sum, factor, x);
    for (const ckj_addend *a = x->addends; a < x->addends + x->count; a++)
        add_atom(sum, multiply_add(sum->builder, factor, a->factor, 0), a->atom);
}

void ckj_sum_of(ckj_sum *sum, ckj_index x)
{
    ckj_sum_start(sum, x->builder, 0);
    ckj_sum_add(sum, 1, x);
}

/* d (x / d) + x % d = x, and d (x / d % e) + x % d = x % (d e). */
static bool join_digits(ckj_sum *sum, ckj_addend low)
{
    ckj_index x = low.atom->operand[0];
    const int64_t d = low.atom->operand[1]->constant;
    for (int i = 0; i < sum->count; i++) {
        const ckj_addend high = sum->addends[i];
        const bool is_mod = high.atom->op == CKJ_X_MOD && ckj_is_const(high.atom->operand[1]);
        ckj_index quotient = is_mod ? high.atom->operand[0] : high.atom;
        if (quotient->op != CKJ_X_DIV || high.factor != (__int128)low.factor * d ||
            quotient != ckj_divi(x, d))
            continue;
        if (is_mod)
            x = ckj_mod(x, ckj_muli(high.atom->operand[1], d));
        add_atom(sum, -high.factor, high.atom);
        add_atom(sum, -low.factor, low.atom);
        ckj_sum_add(sum, low.factor, x);
        return true;
    }
    return false;
}

/* d (x / d) = x, where d divides x. */
static bool undo_division(ckj_sum *sum, ckj_addend quotient)
{
    ckj_index x = quotient.atom->operand[0];
    const int64_t d = quotient.atom->operand[1]->constant;
    if (x->multiple % d || quotient.factor % d)
        return false;
    add_atom(sum, -quotient.factor, quotient.atom);
    ckj_sum_add(sum, quotient.factor / d, x);
    return true;
}

ckj_index ckj_sum_finish(ckj_sum *sum)
{
    /* A joined remainder may fall into digits again, so the rounds are bounded. */
    for (int i = 0, rounds = sum->count; i < sum->count && rounds; i++) {
        ckj_index atom = sum->addends[i].atom;
        if ((atom->op == CKJ_X_MOD || atom->op == CKJ_X_DIV) && ckj_is_const(atom->operand[1]) &&
            (atom->op == CKJ_X_MOD ? join_digits : undo_division)(sum, sum->addends[i])) {
            i = -1;
            rounds--;
        }
    }
    return ckj_intern_sum(sum);
}

static ckj_index linear(ckj_index x, int64_t factor, ckj_index y)
{
    ckj_sum sum;
    ckj_sum_of(&sum, x);
    ckj_sum_add(&sum, factor, y);
    return ckj_sum_finish(&sum);
}

ckj_index ckj_add(ckj_index x, ckj_index y)
{
    return !BUILDER_OF(x, y) ? &ckj_no_index
           : ckj_is(y, 0)    ? x
           : ckj_is(x, 0)    ? y
                             : linear(x, 1, y);
}

ckj_index ckj_sub(ckj_index x, ckj_index y)
{
    return BUILDER_OF(x, y) ? linear(x, -1, y) : &ckj_no_index;
}

ckj_index ckj_addi(ckj_index x, int64_t y)
{
    if (!BUILDER_OF(x))
        return &ckj_no_index;
    if (y == 0)
        return x;
    ckj_sum sum;
    ckj_sum_of(&sum, x);
    sum.constant = multiply_add(x->builder, y, 1, sum.constant);
    return ckj_intern_sum(&sum);
}

ckj_index ckj_muli(ckj_index x, int64_t y)
{
    if (!BUILDER_OF(x))
        return &ckj_no_index;
    if (y == 1)
        return x;
    ckj_sum sum;
    ckj_sum_start(&sum, x->builder, 0);
    ckj_sum_add(&sum, y, x);
    return ckj_sum_finish(&sum);
}

ckj_index ckj_terms_on(ckj_index x, unsigned depends)
{
    ckj_sum sum;
    ckj_sum_of(&sum, x);
    int kept = 0;
    for (int i = 0; i < sum.count; i++)
        if (sum.addends[i].atom->depends & depends)
            sum.addends[kept++] = sum.addends[i];
    sum.count = kept;
    sum.constant = 0;
    return ckj_intern_sum(&sum);
}

/* ---- Products ---- */

/* What varies less goes on the right. Of two alike the older goes on the left, where reading the
 * text back makes it the older again. */
ckj_index ckj_commuted(ckj_index_op op, ckj_index x, ckj_index y)
{
    const bool alike = x->level == y->level && x->depends == y->depends;
    return varies_less(x, y) != alike ? ckj_intern(op, y, x, NULL) : ckj_intern(op, x, y, NULL);
}

static bool is_scaled(ckj_index x)
{
    return x->count == 1 && x->constant == 0;
}

/* (a + b) s = a s + b s, and (a t) s = a (t s), where s and t are strides: made of parameters. */
static ckj_index distribute(ckj_index x, ckj_index stride)
{
    ckj_sum terms;
    ckj_sum_of(&terms, x);
    ckj_index result = ckj_muli(stride, terms.constant);
    for (const ckj_addend *a = terms.addends; a < terms.addends + terms.count; a++) {
        ckj_index atom = a->atom;
        const bool strided = atom->op == CKJ_X_MUL && ckj_is_of_params(atom->operand[1]);
        result = linear(result, a->factor,
                        strided ? ckj_commuted(CKJ_X_MUL, atom->operand[0],
                                               ckj_commuted(CKJ_X_MUL, atom->operand[1], stride))
                                : ckj_commuted(CKJ_X_MUL, atom, stride));
    }
    return result;
}

ckj_index ckj_mul(ckj_index x, ckj_index y)
{
    if (!BUILDER_OF(x, y))
        return &ckj_no_index;
    if (ckj_is_const(x) || ckj_is_const(y))
        return ckj_is_const(x) ? ckj_muli(y, x->constant) : ckj_muli(x, y->constant);
    if (is_scaled(x))
        return ckj_muli(ckj_mul(x->addends->atom, y), x->addends->factor);
    if (is_scaled(y))
        return ckj_muli(ckj_mul(x, y->addends->atom), y->addends->factor);
    if (ckj_is_of_params(x) == ckj_is_of_params(y))
        return ckj_commuted(CKJ_X_MUL, x, y);
    return ckj_is_of_params(y) ? distribute(x, y) : distribute(y, x);
}
