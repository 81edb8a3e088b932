/* Writes a formula as text that parses back to the same terms. An operation that is used twice is
 * named once, so the text grows with the number of terms and no faster. */
#include "lib/formula/formula.h"

#include <assert.h>

typedef enum { ANY, SUM, PRODUCT, FACTOR } precedence;

static const struct {
    const char *sign;
    precedence level;
} infix[CKJ_OP_COUNT] = {
    [CKJ_ADD] = {"+", SUM},
    [CKJ_SUB] = {"-", SUM},
    [CKJ_MUL] = {"*", PRODUCT},
    [CKJ_DIV] = {"/", PRODUCT},
};

typedef struct {
    FILE *out;
    const ckj_formula *formula;
    int uses[CKJ_MAX_TERMS];
} printer;

static void write_term(const printer *p, ckj_term position, precedence context);

static void write_op(const printer *p, const ckj_formula_term *term, precedence context)
{
    if (!infix[term->op].sign) {
        fputs(ckj_ops[term->op].name, p->out);
        for (int i = 0; i < ckj_ops[term->op].arity; i++) {
            fputc(i ? ',' : '(', p->out);
            write_term(p, term->operand[i], ANY);
        }
        fputc(')', p->out);
        return;
    }
    const precedence level = infix[term->op].level;
    fputs(level < context ? "(" : "", p->out);
    write_term(p, term->operand[0], level);
    fputs(infix[term->op].sign, p->out);
    write_term(p, term->operand[1], level + 1);
    fputs(level < context ? ")" : "", p->out);
}

static void write_term(const printer *p, ckj_term position, precedence context)
{
    const ckj_formula_term *term = &p->formula->terms[position];
    if (term->kind == CKJ_TERM_INPUT)
        fprintf(p->out, "x%d", term->operand[0]);
    else if (term->kind == CKJ_TERM_NUMBER)
        ckj_write_number(p->out, term->number);
    else if (p->uses[position] > 1)
        fprintf(p->out, "t%d", position);
    else
        write_op(p, term, context);
}

void ckj_formula_write(FILE *out, const ckj_formula *formula)
{
    assert(formula->count > 0);
    printer p = {.out = out, .formula = formula};
    const ckj_formula_term *terms = formula->terms;
    for (ckj_term i = 0; i < formula->count; i++)
        for (int j = 0; terms[i].kind == CKJ_TERM_OP && j < ckj_ops[terms[i].op].arity; j++)
            p.uses[terms[i].operand[j]]++;
    for (ckj_term i = 0; i < formula->count; i++) {
        if (terms[i].kind == CKJ_TERM_OP && p.uses[i] > 1) {
            fprintf(out, "t%d=", i);
            write_op(&p, &terms[i], ANY);
            fputc(';', out);
        }
    }
    write_term(&p, (ckj_term)formula->count - 1, ANY);
}

ckj_status ckj_formula_print(const ckj_formula *formula, char **text, ckj_error *error)
{
    if (!formula || !text)
        return ckj_fail(error, CKJ_INVALID, "the formula or its text is NULL");
    ckj_formula canonical;
    CKJ_TRY(ckj_formula_check(formula, "the formula", CKJ_MAX_TERMS, &canonical, error));
    size_t size = 0;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    ckj_formula_write(out, &canonical);
    return ckj_finish_text(out, text, error);
}
