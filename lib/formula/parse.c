/* Reads a formula by recursive descent. The first mistake is kept, and ends every loop.
 *
 *     formula = { "t" N "=" compare ";" } compare
 *     compare = sum [ ("<" | ">" | "==") sum ]
 *     sum     = product { ("+" | "-") product }
 *     product = factor { ("*" | "/") factor }
 *     factor  = number | "x" N | "t" N | "-" factor | "(" compare ")" | op "(" operands ")" */
#include "lib/formula/formula.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DEPTH = 2 * CKJ_MAX_TERMS };

typedef struct {
    const char *at;
    const char *fault, *fault_at;
    int depth;
    ckj_formula formula;
    ckj_term named[CKJ_MAX_TERMS]; /* what each tN stands for, plus one */
} parser;

static ckj_term parse_compare(parser *p);

static ckj_term refuse(parser *p, const char *fault)
{
    if (!p->fault) {
        p->fault = fault;
        p->fault_at = p->at;
    }
    return 0;
}

static void skip_spaces(parser *p)
{
    while (isspace((unsigned char)*p->at))
        p->at++;
}

static bool accept(parser *p, const char *token)
{
    skip_spaces(p);
    if (p->fault || strncasecmp(p->at, token, strlen(token)) != 0)
        return false;
    p->at += strlen(token);
    return true;
}

/* Reads a name such as "x3" and gives its number; -1 if something else follows. */
static int accept_numbered(parser *p, char letter)
{
    skip_spaces(p);
    if (tolower((unsigned char)p->at[0]) != letter || !isdigit((unsigned char)p->at[1]))
        return -1;
    char *end = NULL;
    const long number = strtol(p->at + 1, &end, 10);
    if (number >= CKJ_MAX_TERMS)
        return refuse(p, "a name's number is too large");
    p->at = end;
    return (int)number;
}

/* Takes the term that was just added. Sharing equal ones keeps long texts within the limit. */
static ckj_term shared(parser *p, ckj_term added)
{
    return added < 0 ? refuse(p, "too many terms") : ckj_formula_share_last(&p->formula);
}

static ckj_term binary(parser *p, ckj_op op, ckj_term x, ckj_term y)
{
    return shared(p, ckj_term_binary(&p->formula, op, x, y));
}

static ckj_term parse_further_operand(parser *p)
{
    return accept(p, ",") ? parse_compare(p) : refuse(p, "expected ',' and another operand");
}

static ckj_term parse_operands(parser *p, ckj_op op)
{
    const int arity = ckj_ops[op].arity;
    ckj_term x[3];
    x[0] = parse_compare(p);
    x[1] = arity > 1 ? parse_further_operand(p) : 0;
    x[2] = arity > 2 ? parse_further_operand(p) : 0;
    if (!accept(p, ")"))
        return refuse(p, "expected ')'");
    if (arity == 1)
        return shared(p, ckj_term_unary(&p->formula, op, x[0]));
    if (arity == 2)
        return binary(p, op, x[0], x[1]);
    return shared(p, ckj_term_ternary(&p->formula, op, x[0], x[1], x[2]));
}

static ckj_term parse_call(parser *p)
{
    const char *start = p->at;
    for (int op = 0; op < CKJ_OP_COUNT; op++) {
        if (ckj_ops[op].domain != CKJ_FOR_INTEGERS && accept(p, ckj_ops[op].name) && accept(p, "("))
            return parse_operands(p, op);
        p->at = start;
    }
    return refuse(p, "expected a number, an input such as x0, or a known function");
}

static ckj_term parse_factor(parser *p)
{
    skip_spaces(p);
    const char *end = NULL;
    const double number = ckj_read_number(p->at, &end);
    if (end != p->at) {
        p->at = end;
        return shared(p, ckj_term_number(&p->formula, number));
    }
    const int input = accept_numbered(p, 'x');
    if (input >= 0)
        return shared(p, ckj_term_input(&p->formula, input));
    const int name = accept_numbered(p, 't');
    if (name >= 0)
        return p->named[name] ? p->named[name] - 1 : refuse(p, "a name has no value yet");
    if (!accept(p, "("))
        return parse_call(p);
    const ckj_term inner = parse_compare(p);
    return accept(p, ")") ? inner : refuse(p, "expected ')'");
}

/* A minus that begins a number is part of that number. */
static bool accept_negation(parser *p)
{
    const char *end = NULL;
    skip_spaces(p);
    ckj_read_number(p->at, &end);
    return end == p->at && accept(p, "-");
}

static ckj_term parse_signed(parser *p)
{
    if (p->depth == MAX_DEPTH)
        return refuse(p, "nested too deeply");
    p->depth++;
    const ckj_term x = accept_negation(p)
                           ? shared(p, ckj_term_unary(&p->formula, CKJ_NEG, parse_signed(p)))
                           : parse_factor(p);
    p->depth--;
    return x;
}

static ckj_term parse_product(parser *p)
{
    ckj_term x = parse_signed(p);
    for (bool times; (times = accept(p, "*")) || accept(p, "/");)
        x = binary(p, times ? CKJ_MUL : CKJ_DIV, x, parse_signed(p));
    return x;
}

static ckj_term parse_sum(parser *p)
{
    ckj_term x = parse_product(p);
    for (bool plus; (plus = accept(p, "+")) || accept(p, "-");)
        x = binary(p, plus ? CKJ_ADD : CKJ_SUB, x, parse_product(p));
    return x;
}

static ckj_term parse_compare(parser *p)
{
    const ckj_term x = parse_sum(p);
    if (accept(p, "<"))
        return binary(p, CKJ_LESS, x, parse_sum(p));
    if (accept(p, ">"))
        return binary(p, CKJ_LESS, parse_sum(p), x);
    return accept(p, "==") ? binary(p, CKJ_EQUAL, x, parse_sum(p)) : x;
}

/* Reads "tN = value;" if that is what follows. */
static bool accept_definition(parser *p)
{
    const char *start = p->at;
    const int name = accept_numbered(p, 't');
    if (name < 0 || accept(p, "==") || !accept(p, "=")) {
        p->at = start;
        return false;
    }
    p->named[name] = parse_compare(p) + 1;
    if (!accept(p, ";"))
        refuse(p, "expected ';'");
    return true;
}

ckj_status ckj_formula_parse(const char *text, ckj_formula *formula, ckj_error *error)
{
    if (!text || !formula)
        return ckj_fail(error, CKJ_INVALID, "the formula or its text is NULL");
    parser p = {.at = text};
    while (accept_definition(&p))
        continue;
    const ckj_term result = parse_compare(&p);
    skip_spaces(&p);
    if (*p.at)
        refuse(&p, "expected an operator");
    if (p.fault && !*p.fault_at)
        return ckj_fail(error, CKJ_INVALID, "formula: %s, at its end", p.fault);
    if (p.fault)
        return ckj_fail(error, CKJ_INVALID, "formula: %s, at '%.24s'", p.fault, p.fault_at);
    p.formula.count = result + 1;
    return ckj_formula_check(&p.formula, "the formula", CKJ_MAX_TERMS, formula, error);
}
