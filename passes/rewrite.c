/* Walking a kernel and changing it on the way. */
#include "passes/pass.h"

static void each_in(ckj_builder *b, ckj_inst **link,
                    void (*visit)(ckj_builder *b, ckj_inst *inst, void *user), void *user)
{
    while (*link && !ckj_failed(b)) {
        ckj_inst *inst = *link;
        b->cursor = link;
        b->last = NULL;
        b->time = inst->time;
        visit(b, inst, user);
        link = *b->cursor == inst ? &inst->next : b->cursor;
        if (inst->body) {
            b->open[b->nesting++] = inst;
            each_in(b, &inst->body, visit, user);
            b->nesting--;
        }
    }
    b->cursor = link;
}

void ckj_each_inst(ckj_builder *b, void (*visit)(ckj_builder *b, ckj_inst *inst, void *user),
                   void *user)
{
    each_in(b, &b->body, visit, user);
}

void ckj_remove(ckj_builder *b, ckj_inst *inst)
{
    if (!ckj_failed(b))
        *b->cursor = inst->next;
}

void ckj_replace(ckj_inst *inst, ckj_value x)
{
    ckj_builder *b = inst->result->builder;
    if (b->last && b->last->result == x)
        ckj_keep_in(&inst->result, x);
    else
        ckj_overwrite_value(inst->result, x);
    ckj_remove(b, inst);
}
