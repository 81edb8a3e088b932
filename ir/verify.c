/* Checks what depends on where an instruction stands: that its values and symbols are in scope,
 * and that what a whole wave must do together is not under a condition that parts its lanes.
 * Types were checked as the instructions were built. */
#include "ir/kernel.h"

typedef struct {
    ckj_builder *builder;
    bool *defined;    /* by value */
    int *definitions; /* those values, in order */
    int count;
    int *visits; /* by nesting: a number for the region that is open there */
} verifier;

/* A symbol is in scope if it bears the number of the open region at its level. Other expressions
 * are marked likewise once they are checked. */
static void check_index(verifier *v, const ckj_inst *inst, ckj_index x, int nesting)
{
    if (!(x->depends & (CKJ_ON_LOOP | CKJ_ON_VALUE)) || ckj_failed(v->builder) ||
        (x->level <= nesting && x->visit == v->visits[x->level]))
        return;
    if (x->op == CKJ_X_SYMBOL)
        ckj_refuse(v->builder,
                   "%s: the index %s is used outside the loop or condition that made it",
                   ckj_opcode_names[inst->opcode], x->name);
    for (int i = 0; ckj_operand_of(x, i); i++)
        check_index(v, inst, ckj_operand_of(x, i), nesting);
    if (!ckj_failed(v->builder))
        x->visit = v->visits[x->level];
}

static bool needs_whole_wave(const ckj_inst *inst)
{
    return inst->opcode == CKJ_I_MULTIPLY || inst->opcode == CKJ_I_BARRIER ||
           inst->opcode == CKJ_I_COPY || inst->opcode == CKJ_I_AWAIT || inst->shared;
}

static void check_uses(verifier *v, ckj_inst *inst, int nesting, bool divergent)
{
    const char *name = ckj_opcode_names[inst->opcode];
    if (divergent && needs_whole_wave(inst))
        ckj_refuse(v->builder,
                   "%s: all lanes must reach it, but a loop or condition around it "
                   "depends on the lane",
                   name);
    for (int i = 0; i < inst->operand_count; i++)
        if (!v->defined[inst->operands[i]->id])
            ckj_refuse(v->builder,
                       "%s: operand %d is used outside the loop or condition that made "
                       "it; carry it out in a variable",
                       name, i);
    const bool defines = inst->opcode == CKJ_I_FOR || inst->opcode == CKJ_I_INDEX_OF;
    ckj_index *slot;
    for (int i = defines; (slot = ckj_index_slot(inst, i)); i++)
        if (*slot)
            check_index(v, inst, *slot, nesting);
}

static void check_region(verifier *v, ckj_inst *inst, int nesting, bool divergent)
{
    const int outside = v->count;
    for (; inst && !ckj_failed(v->builder); inst = inst->next) {
        check_uses(v, inst, nesting, divergent);
        if (ckj_failed(v->builder))
            v->builder->last = inst;
        if (inst->result && !v->defined[inst->result->id]) {
            v->defined[inst->result->id] = true;
            v->definitions[v->count++] = inst->result->id;
        }
        if (inst->opcode == CKJ_I_INDEX_OF)
            inst->index[0]->visit = v->visits[nesting];
        if (inst->body) {
            v->visits[nesting + 1] = ckj_new_visit(v->builder);
            if (inst->opcode == CKJ_I_FOR)
                inst->index[0]->visit = v->visits[nesting + 1];
            check_region(v, inst->body, nesting + 1,
                         divergent || inst->index[0]->depends & CKJ_ON_LANE);
        }
    }
    while (v->count > outside)
        v->defined[v->definitions[--v->count]] = false;
}

void ckj_verify(ckj_builder *b)
{
    ckj_wave(b);
    if (!ckj_failed(b) && b->nesting)
        ckj_refuse(b, "a loop or condition is still open: call ckj_end");
    if (ckj_failed(b))
        return;
    int visits[CKJ_MAX_NESTING + 2] = {ckj_new_visit(b)};
    verifier v = {b, CKJ_NEW(b, bool, b->value_count), CKJ_NEW(b, int, b->value_count), 0, visits};
    check_region(&v, b->body, 0, false);
}
