/* Interns index expressions, and works out what is known of each: its range, a number that divides
 * it, and what it depends on. */
#include "ir/kernel.h"

#include <stdlib.h>
#include <string.h>

typedef __int128 wide;

struct ckj_expr ckj_no_index = {
    .builder = &ckj_no_builder, .min = 1, .max = 1, .constant = 1, .multiple = 1};

static int64_t saturate(wide x)
{
    return x > CKJ_UNBOUNDED ? CKJ_UNBOUNDED : x < -CKJ_UNBOUNDED ? -CKJ_UNBOUNDED : (int64_t)x;
}

static void set_range(ckj_index e, wide min, wide max)
{
    e->min = saturate(min);
    e->max = saturate(max);
}

static int64_t product_multiple(int64_t x, int64_t y)
{
    int64_t product;
    return __builtin_mul_overflow(x, y, &product) ? max64(x, y) : product;
}

static void analyse_sum(ckj_index e)
{
    wide min = e->constant, max = e->constant;
    e->multiple = llabs(e->constant);
    for (const ckj_addend *a = e->addends; a < e->addends + e->count; a++) {
        min += saturate((wide)a->factor * (a->factor > 0 ? a->atom->min : a->atom->max));
        max += saturate((wide)a->factor * (a->factor > 0 ? a->atom->max : a->atom->min));
        e->multiple = gcd64(e->multiple, product_multiple(llabs(a->factor), a->atom->multiple));
    }
    set_range(e, min, max);
}

/* Products and quotients are monotonic in each operand, so their extremes lie at the corners. */
static void range_from_corners(ckj_index e, ckj_index x, ckj_index y)
{
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (int corner = 0; corner < 4; corner++) {
        const int64_t u = corner & 1 ? x->max : x->min, v = corner & 2 ? y->max : y->min;
        const int64_t value =
            e->op == CKJ_X_MUL ? saturate((wide)u * v) : ckj_index_compute(CKJ_X_DIV, u, v, 0);
        min = min64(min, value);
        max = max64(max, value);
    }
    set_range(e, min, max);
}

static void analyse_xor(ckj_index e, ckj_index x, ckj_index y)
{
    const int64_t largest = max64(max64(x->max, y->max), max64(~x->min, ~y->min));
    const int64_t ones = largest ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)largest)) : 0;
    e->multiple = pow2_factor(x->multiple | y->multiple, CKJ_UNBOUNDED);
    set_range(e, x->min < 0 || y->min < 0 ? ~ones : 0, ones & -e->multiple);
}

static void analyse_operation(ckj_index e, ckj_index x, ckj_index y, ckj_index z)
{
    e->multiple = gcd64(x->multiple, y->multiple);
    switch (e->op) {
    case CKJ_X_MUL:
        range_from_corners(e, x, y);
        e->multiple = product_multiple(x->multiple, y->multiple);
        break;
    case CKJ_X_DIV:
        range_from_corners(e, x, y);
        e->multiple = ckj_is_const(y) && e->multiple == y->constant ? x->multiple / y->constant : 1;
        break;
    case CKJ_X_MOD:
        set_range(e, 0, min64(y->max - e->multiple, x->min >= 0 ? x->max : INT64_MAX));
        break;
    case CKJ_X_XOR:
        analyse_xor(e, x, y);
        break;
    case CKJ_X_MIN:
        set_range(e, min64(x->min, y->min), min64(x->max, y->max));
        break;
    case CKJ_X_MAX:
        set_range(e, max64(x->min, y->min), max64(x->max, y->max));
        break;
    case CKJ_X_SELECT:
        set_range(e, min64(y->min, z->min), max64(y->max, z->max));
        e->multiple = gcd64(y->multiple, z->multiple);
        break;
    default:
        set_range(e, 0, 1);
        e->multiple = 1;
    }
}

ckj_index ckj_operand_of(ckj_index x, int i)
{
    if (x->op == CKJ_X_SUM)
        return i < x->count ? x->addends[i].atom : NULL;
    return i < 3 ? x->operand[i] : NULL;
}

static void analyse(ckj_index e)
{
    if (e->op == CKJ_X_CONST || e->op == CKJ_X_SUM)
        analyse_sum(e);
    else
        analyse_operation(e, e->operand[0], e->operand[1], e->operand[2]);
    e->size = 1;
    ckj_index operand;
    for (int i = 0; (operand = ckj_operand_of(e, i)); i++) {
        e->depends |= operand->depends;
        e->level = (int)max64(e->level, operand->level);
        e->depth = (int)max64(e->depth, operand->depth + 1);
        e->size = (int)min64(e->size + operand->size, 1 << 20);
    }
}

static ckj_index *bucket_of(ckj_index e)
{
    uint64_t hash = (uint64_t)e->constant * 16 + e->op;
    ckj_index operand;
    for (int i = 0; (operand = ckj_operand_of(e, i)); i++)
        hash = hash * 1000003 + (uint64_t)operand->id * 8191 +
               (e->count ? (uint64_t)e->addends[i].factor : 0);
    return &e->builder->buckets[hash * UINT64_C(0x9E3779B97F4A7C15) >> (64 - CKJ_BUCKET_BITS)];
}

static bool same(ckj_index x, ckj_index y)
{
    return x->op == y->op && x->constant == y->constant && x->count == y->count &&
           x->operand[0] == y->operand[0] && x->operand[1] == y->operand[1] &&
           x->operand[2] == y->operand[2] &&
           (!x->count || !memcmp(x->addends, y->addends, (size_t)x->count * sizeof *x->addends));
}

static ckj_index intern(struct ckj_expr *wanted)
{
    ckj_builder *b = wanted->builder;
    if (ckj_failed(b))
        return &ckj_no_index;
    ckj_index *bucket = bucket_of(wanted);
    for (ckj_index e = *bucket; e; e = e->next)
        if (same(e, wanted))
            return e;

    analyse(wanted);
    if (wanted->op != CKJ_X_CONST && wanted->min == wanted->max)
        return ckj_const(b, wanted->min);
    if (wanted->depth > CKJ_MAX_DEPTH)
        ckj_refuse(b, "an index expression is more than %d deep", CKJ_MAX_DEPTH);
    ckj_index e = ckj_keep(b, wanted, sizeof *wanted);
    e->addends = ckj_keep(b, wanted->addends, (size_t)wanted->count * sizeof *wanted->addends);
    e->id = ++b->index_count;
    e->next = *bucket;
    return *bucket = e;
}

ckj_index ckj_const(ckj_builder *b, int64_t value)
{
    if (value >= CKJ_UNBOUNDED || value <= -CKJ_UNBOUNDED)
        ckj_refuse(b, "an index overflows: its limit is 2^62");
    if (ckj_failed(b))
        return &ckj_no_index;
    ckj_index other = NULL,
              *known = value >= 0 && value < CKJ_SMALL_CONSTANTS ? &b->small[value] : &other;
    if (!*known)
        *known = intern(&(struct ckj_expr){.builder = b, .op = CKJ_X_CONST, .constant = value});
    return *known;
}

ckj_index ckj_intern_sum(const ckj_sum *sum)
{
    if (sum->count == 0)
        return ckj_const(sum->builder, sum->constant);
    if (sum->count == 1 && sum->constant == 0 && sum->addends[0].factor == 1)
        return sum->addends[0].atom;
    return intern(&(struct ckj_expr){.builder = sum->builder,
                                     .op = CKJ_X_SUM,
                                     .constant = sum->constant,
                                     .count = sum->count,
                                     .addends = sum->addends});
}

ckj_index ckj_intern(ckj_index_op op, ckj_index x, ckj_index y, ckj_index z)
{
    if (y == &ckj_no_index || z == &ckj_no_index)
        return &ckj_no_index;
    if (ckj_is_const(x) && ckj_is_const(y) && op != CKJ_X_SELECT)
        return ckj_const(x->builder, ckj_index_compute(op, x->constant, y->constant, 0));
    return intern(&(struct ckj_expr){.builder = x->builder, .op = op, .operand = {x, y, z}});
}

ckj_index ckj_symbol(ckj_builder *b, const char *name, unsigned depends, int64_t min, int64_t max,
                     int64_t multiple)
{
    if (ckj_failed(b))
        return &ckj_no_index;
    struct ckj_expr symbol = {.builder = b,
                              .op = CKJ_X_SYMBOL,
                              .id = ++b->index_count,
                              .multiple = multiple,
                              .depends = depends,
                              .size = 1,
                              .name = name};
    set_range(&symbol, min, max);
    if (depends & (CKJ_ON_LOOP | CKJ_ON_VALUE))
        symbol.level = b->nesting;
    return ckj_keep(b, &symbol, sizeof symbol);
}

ckj_builder *ckj_builder_of(const char *operation, const ckj_index *operands, int count)
{
    ckj_builder *b = NULL;
    bool mixed = false;
    for (int i = 0; i < count; i++) {
        if (!b && operands[i] && operands[i] != &ckj_no_index)
            b = operands[i]->builder;
        mixed |= !operands[i] || operands[i]->builder != b;
    }
    for (int i = 0; mixed && i < count; i++)
        ckj_refuse(operands[i] ? operands[i]->builder : NULL,
                   "%s: an index is missing, or belongs to another builder", operation);
    return b && !ckj_failed(b) ? b : NULL;
}

int ckj_new_visit(ckj_builder *b)
{
    return ++b->visits;
}
