/* Index expressions, inside. Each is interned and in a normal form: a sum's terms are never sums or
 * constants, and are sorted so that those that vary least come first. */
#ifndef CKJ_IR_EXPR_H
#define CKJ_IR_EXPR_H

#include "ir/signature.h"

#include <ckjit/index.h>

#include <stdio.h>

enum { CKJ_MAX_ADDENDS = 64 };

/* Ranges saturate here, and then only say that a value needs 64 bits. */
constexpr int64_t CKJ_UNBOUNDED = INT64_C(1) << 62;

/* What an expression depends on. A symbol has the bit of its own kind. */
enum {
    CKJ_ON_PARAM = 1 << 0,
    CKJ_ON_BLOCK = 1 << 1,
    CKJ_ON_VALUE = 1 << 2, /* with CKJ_ON_LANE, unless the value is the same in all lanes */
    CKJ_ON_WAVE = 1 << 3,
    CKJ_ON_LOOP = 1 << 4, /* likewise */
    CKJ_ON_LANE = 1 << 5,
    CKJ_ON_PROBE = 1 << 6, /* a symbol that only serves to prove something */
};

typedef struct {
    int64_t factor;
    ckj_index atom;
} ckj_addend;

struct ckj_expr {
    ckj_builder *builder;
    ckj_index_op op;
    int id;
    int64_t min, max;
    int64_t multiple; /* divides every value; 0 only for the constant 0 */
    unsigned depends;
    int level;       /* the nesting of the innermost region that defines one of its symbols */
    int depth, size; /* as a tree; the size saturates */

    int64_t constant; /* also a sum's; of a symbol, its parameter's slot or its axis */
    ckj_index operand[3];
    int count;
    const ckj_addend *addends;
    const char *name;

    ckj_index next; /* in its hash bucket */

    /* For whichever walk is under way: it has been here if `visit` is that walk's number. */
    int visit;
    union {
        int64_t number;
        ckj_index index;
        void *data;
    } memo;
};

/* What every call gives after an error. */
extern struct ckj_expr ckj_no_index;

/* A sum in the making. */
typedef struct {
    ckj_builder *builder;
    int64_t constant;
    int count;
    ckj_addend addends[CKJ_MAX_ADDENDS];
} ckj_sum;

void ckj_sum_start(ckj_sum *sum, ckj_builder *builder, int64_t constant);
void ckj_sum_of(ckj_sum *sum, ckj_index x);
void ckj_sum_add(ckj_sum *sum, int64_t factor, ckj_index x);
ckj_index ckj_sum_finish(ckj_sum *sum);

/* These intern what they are given, folding only what has a single value. */
ckj_index ckj_intern_sum(const ckj_sum *sum);
ckj_index ckj_intern(ckj_index_op op, ckj_index x, ckj_index y, ckj_index z);

/* A new symbol, at the builder's present nesting if it belongs to a loop or a value. */
ckj_index ckj_symbol(ckj_builder *builder, const char *name, unsigned depends, int64_t min,
                     int64_t max, int64_t multiple);

/* The builder of the operands; NULL if it has failed, or if they are not all its own. */
ckj_builder *ckj_builder_of(const char *operation, const ckj_index *operands, int count);

static inline bool ckj_is_const(ckj_index x)
{
    return x->op == CKJ_X_CONST;
}

static inline bool ckj_is(ckj_index x, int64_t value)
{
    return ckj_is_const(x) && x->constant == value;
}

static inline bool ckj_is_condition(ckj_index x)
{
    return x->min >= 0 && x->max <= 1;
}

/* Refuses x unless it is a condition. */
bool ckj_check_condition(const char *operation, ckj_index x);

/* Whether a launch can compute it. */
static inline bool ckj_is_of_params(ckj_index x)
{
    return !(x->depends & ~(unsigned)CKJ_ON_PARAM);
}

/* The constant among its terms. */
static inline int64_t ckj_constant_part(ckj_index x)
{
    return x->op == CKJ_X_CONST || x->op == CKJ_X_SUM ? x->constant : 0;
}

/* The terms of x that depend on any of `depends`. */
ckj_index ckj_terms_on(ckj_index x, unsigned depends);

/* The operands of any expression, a sum's atoms included; NULL past the last. */
ckj_index ckj_operand_of(ckj_index x, int i);

/* Makes an operation from CKJ_X_MUL to CKJ_X_SELECT, simplified. */
ckj_index ckj_index_apply(ckj_index_op op, ckj_index x, ckj_index y, ckj_index z);

ckj_index ckj_substitute(ckj_index x, ckj_index symbol, ckj_index replacement);

/* The value of x where the bound symbols have theirs, and all others their least. */
int64_t ckj_sample(ckj_index x, const ckj_binding *bindings, size_t count);

/* Starts a walk, and gives its number. */
int ckj_new_visit(ckj_builder *builder);

/* Printing is a walk: large shared parts get names, in `let` lines that come first. */
typedef struct {
    FILE *out;
    int visit, names;
} ckj_index_printer;

void ckj_print_lets(ckj_index_printer *printer, ckj_index x, int indent);
void ckj_print_index(const ckj_index_printer *printer, ckj_index x);

#endif
