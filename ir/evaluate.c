/* Walks that put something in place of an expression's symbols: numbers, or another expression. */
#include "ir/kernel.h"

#include <inttypes.h>

typedef struct {
    const ckj_binding *bindings;
    size_t count;
    int visit;
    ckj_index unbound; /* a symbol that had no value within its range */
} evaluation;

static int64_t look_up(evaluation *walk, ckj_index symbol)
{
    for (const ckj_binding *at = walk->bindings; at < walk->bindings + walk->count; at++)
        if (at->symbol == symbol && at->value >= symbol->min && at->value <= symbol->max &&
            at->value % symbol->multiple == 0)
            return at->value;
    walk->unbound = symbol;
    return symbol->min;
}

static int64_t evaluate(evaluation *walk, ckj_index x)
{
    if (!x)
        return 0;
    if (x->visit == walk->visit)
        return x->memo.number;
    uint64_t value = (uint64_t)x->constant;
    for (int i = 0; i < x->count; i++)
        value += (uint64_t)x->addends[i].factor * (uint64_t)evaluate(walk, x->addends[i].atom);
    if (x->op == CKJ_X_SYMBOL)
        value = (uint64_t)look_up(walk, x);
    else if (x->operand[0])
        value = (uint64_t)ckj_index_compute(x->op, evaluate(walk, x->operand[0]),
                                            evaluate(walk, x->operand[1]),
                                            evaluate(walk, x->operand[2]));
    x->visit = walk->visit;
    return x->memo.number = (int64_t)value;
}

int64_t ckj_sample(ckj_index x, const ckj_binding *bindings, size_t count)
{
    if (ckj_failed(x->builder))
        return 0;
    return evaluate(&(evaluation){bindings, count, ckj_new_visit(x->builder), NULL}, x);
}

ckj_status ckj_index_evaluate(ckj_index x, const ckj_binding *bindings, size_t count,
                              int64_t *value, ckj_error *error)
{
    if (!x || !value || (count && !bindings))
        return ckj_fail(error, CKJ_INVALID, "ckj_index_evaluate: an argument is NULL");
    CKJ_TRY(ckj_builder_status(x->builder, error));
    evaluation walk = {bindings, count, ckj_new_visit(x->builder), NULL};
    *value = evaluate(&walk, x);
    if (walk.unbound)
        return ckj_fail(error, CKJ_INVALID,
                        "%s needs a value: a multiple of %" PRId64 " from %" PRId64 " to %" PRId64,
                        walk.unbound->name, walk.unbound->multiple, walk.unbound->min,
                        walk.unbound->max);
    return CKJ_OK;
}

static ckj_index substitute(ckj_index x, ckj_index symbol, int visit)
{
    if (!x || (x->depends & symbol->depends) != symbol->depends)
        return x;
    if (x->visit == visit)
        return x->memo.index;
    ckj_index result = x->op == CKJ_X_SUM ? ckj_const(x->builder, x->constant) : x;
    for (const ckj_addend *a = x->addends; a < x->addends + x->count; a++)
        result = ckj_add(result, ckj_muli(substitute(a->atom, symbol, visit), a->factor));
    if (x->operand[0]) {
        ckj_index operands[3];
        for (int i = 0; i < 3; i++)
            operands[i] = substitute(x->operand[i], symbol, visit);
        result = ckj_index_apply(x->op, operands[0], operands[1], operands[2]);
    }
    x->visit = visit;
    return x->memo.index = result;
}

ckj_index ckj_substitute(ckj_index x, ckj_index symbol, ckj_index replacement)
{
    if (ckj_failed(symbol->builder))
        return &ckj_no_index;
    symbol->visit = ckj_new_visit(symbol->builder);
    symbol->memo.index = replacement;
    return substitute(x, symbol, symbol->visit);
}
