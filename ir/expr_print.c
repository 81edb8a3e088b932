/* Index expressions as text, with C's operators and precedence. */
#include "ir/kernel.h"

#include <inttypes.h>
#include <stdlib.h>

/* Larger parts get a name, which keeps the text as short as the graph. */
enum { LARGEST_IN_LINE = 24 };

typedef enum { CONJUNCTION, BITS, COMPARISON, SUM, PRODUCT, ATOM } precedence;

static const struct {
    const char *sign;
    precedence binds;
} syntax[] = {
    [CKJ_X_CONST] = {"", ATOM},        [CKJ_X_SYMBOL] = {"", ATOM},
    [CKJ_X_SUM] = {"+", SUM},          [CKJ_X_MUL] = {"*", PRODUCT},
    [CKJ_X_DIV] = {"/", PRODUCT},      [CKJ_X_MOD] = {"%", PRODUCT},
    [CKJ_X_XOR] = {"^", BITS},         [CKJ_X_MIN] = {"min", ATOM},
    [CKJ_X_MAX] = {"max", ATOM},       [CKJ_X_LESS] = {"<", COMPARISON},
    [CKJ_X_AND] = {"&&", CONJUNCTION}, [CKJ_X_SELECT] = {"select", ATOM},
};

static void print(const ckj_index_printer *p, ckj_index x, precedence context);

static void print_sum(const ckj_index_printer *p, ckj_index x)
{
    for (int i = 0; i < x->count; i++) {
        const int64_t factor = x->addends[i].factor;
        if (i || factor < 0)
            fputs(!i ? "-" : factor < 0 ? " - " : " + ", p->out);
        print(p, x->addends[i].atom, !i && factor < 0 ? ATOM : PRODUCT);
        if (llabs(factor) != 1)
            fprintf(p->out, " * %lld", llabs(factor));
    }
    if (x->constant)
        fprintf(p->out, " %c %lld", x->constant < 0 ? '-' : '+', llabs(x->constant));
}

static void print_whole(const ckj_index_printer *p, ckj_index x)
{
    const precedence binds = syntax[x->op].binds;
    if (x->op == CKJ_X_CONST) {
        fprintf(p->out, "%" PRId64, x->constant);
    } else if (x->op == CKJ_X_SYMBOL) {
        fputs(x->name, p->out);
    } else if (x->op == CKJ_X_SUM) {
        print_sum(p, x);
    } else if (binds == ATOM) {
        fputs(syntax[x->op].sign, p->out);
        for (int i = 0; ckj_operand_of(x, i); i++) {
            fputs(i ? ", " : "(", p->out);
            print(p, x->operand[i], CONJUNCTION);
        }
        fputc(')', p->out);
    } else {
        print(p, x->operand[0], binds == COMPARISON ? SUM : binds == BITS ? PRODUCT : binds);
        fprintf(p->out, " %s ", syntax[x->op].sign);
        print(p, x->operand[1], binds == BITS ? PRODUCT : binds + 1);
    }
}

static void print(const ckj_index_printer *p, ckj_index x, precedence context)
{
    if (x->visit == p->visit && x->memo.number) {
        fprintf(p->out, "$e%" PRId64, x->memo.number);
        return;
    }
    const bool enclosed = syntax[x->op].binds < context;
    fputs(enclosed ? "(" : "", p->out);
    print_whole(p, x);
    fputs(enclosed ? ")" : "", p->out);
}

void ckj_print_index(const ckj_index_printer *printer, ckj_index x)
{
    print(printer, x, CONJUNCTION);
}

void ckj_print_lets(ckj_index_printer *printer, ckj_index x, int indent)
{
    if (x->size <= LARGEST_IN_LINE || x->visit == printer->visit)
        return;
    for (int i = 0; ckj_operand_of(x, i); i++)
        ckj_print_lets(printer, ckj_operand_of(x, i), indent);
    x->visit = printer->visit;
    x->memo.number = 0;
    if (x->op == CKJ_X_SUM)
        return;
    fprintf(printer->out, "%*slet $e%d = ", indent, "", ++printer->names);
    print_whole(printer, x);
    fputc('\n', printer->out);
    x->memo.number = printer->names;
}

const char *ckj_index_text(ckj_index x)
{
    ckj_text text;
    if (!x || !ckj_text_open(x->builder, &text))
        return "";
    ckj_index_printer printer = {text.out, ckj_new_visit(x->builder), 0};
    ckj_print_lets(&printer, x, 0);
    ckj_print_index(&printer, x);
    return ckj_text_keep(x->builder, &text);
}
