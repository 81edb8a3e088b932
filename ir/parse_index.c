/* Reads index expressions, which have C's operators and precedence, through the simplifier. */
#include "ir/parse.h"

#include <ctype.h>

/* The printer names large parts, so its own text stays far below this. */
enum { DEEPEST_BRACKETS = 64 };

static ckj_index call(parser *p, ckj_index_op op, int arity)
{
    ckj_index operands[3] = {0};
    for (int i = 0; i < arity; i++) {
        parse_expect(p, i ? "," : "(");
        operands[i] = parse_index(p);
    }
    parse_expect(p, ")");
    return ckj_index_apply(op, operands[0], operands[1], operands[2]);
}

static ckj_index named(parser *p)
{
    const parse_word word = parse_name(p, "an index");
    ckj_index x = parse_look_up(p, word.text)->index;
    if (!x)
        ckj_refuse(p->builder, "there is no index named '%s'", word.text);
    return x ? x : &ckj_no_index;
}

static ckj_index atom(parser *p)
{
    if (isdigit(parse_peek(p)))
        return ckj_const(p->builder, parse_number(p, "an index", 0, CKJ_UNBOUNDED - 1));
    if (parse_accept(p, "min"))
        return call(p, CKJ_X_MIN, 2);
    if (parse_accept(p, "max"))
        return call(p, CKJ_X_MAX, 2);
    if (parse_accept(p, "select"))
        return call(p, CKJ_X_SELECT, 3);
    if (!parse_accept(p, "("))
        return named(p);
    ckj_index x = parse_index(p);
    parse_expect(p, ")");
    return x;
}

static ckj_index factor(parser *p)
{
    return parse_accept(p, "-") ? ckj_muli(atom(p), -1) : atom(p);
}

static ckj_index product(parser *p)
{
    for (ckj_index x = factor(p);;) {
        if (parse_accept(p, "*"))
            x = ckj_mul(x, factor(p));
        else if (parse_accept(p, "/"))
            x = ckj_div(x, factor(p));
        else if (parse_accept(p, "%"))
            x = ckj_mod(x, factor(p));
        else
            return x;
    }
}

static ckj_index sum(parser *p)
{
    ckj_sum terms;
    ckj_sum_start(&terms, p->builder, 0);
    for (int sign = 1; sign; sign = parse_accept(p, "+") ? 1 : -parse_accept(p, "-"))
        ckj_sum_add(&terms, sign, product(p));
    return ckj_failed(p->builder) ? &ckj_no_index : ckj_sum_finish(&terms);
}

/* The operators that bind less than a sum, the loosest first. */
static ckj_index chain(parser *p, size_t level)
{
    static const struct {
        const char *sign;
        ckj_index_op op;
    } operators[] = {{"&&", CKJ_X_AND}, {"^", CKJ_X_XOR}, {"<", CKJ_X_LESS}};
    if (level == COUNT_OF(operators))
        return sum(p);
    ckj_index x = chain(p, level + 1);
    while (parse_accept(p, operators[level].sign))
        x = ckj_index_apply(operators[level].op, x, chain(p, level + 1), NULL);
    return x;
}

ckj_index parse_index(parser *p)
{
    if (p->depth > DEEPEST_BRACKETS)
        ckj_refuse(p->builder, "brackets nest more than %d deep", DEEPEST_BRACKETS);
    if (ckj_failed(p->builder))
        return &ckj_no_index;
    p->depth++;
    ckj_index x = chain(p, 0);
    p->depth--;
    return x;
}

parse_binding *parse_new_index(parser *p)
{
    if (parse_peek(p) != '$')
        parse_expected(p, "a name that starts with $");
    parse_binding *binding = parse_look_up(p, parse_name(p, "a name").text);
    if (binding->index)
        ckj_refuse(p->builder, "the index %s is defined twice", binding->name.text);
    return binding;
}
