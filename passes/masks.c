/* Puts a condition around the masked loads and stores that no range check covers: those in LDS and
 * those through plain pointers. Neighbours with one mask share it. */
#include "passes/pass.h"

static bool is_masked(const ckj_inst *inst)
{
    return (inst->opcode == CKJ_I_LOAD || inst->opcode == CKJ_I_STORE) &&
           !ckj_is(inst->access.valid, 1);
}

static void visit(ckj_builder *b, ckj_inst *first, void *user)
{
    (void)user;
    if (!is_masked(first))
        return;
    ckj_index valid = first->access.valid;
    ckj_inst *last = first, *inst = first;
    for (; inst && inst->opcode == first->opcode && inst->access.valid == valid;
         inst = inst->next) {
        if (inst->result)
            ckj_keep_in(&inst->result, ckj_number(b, inst->result->type, inst->result->count, 0));
        inst->access.valid = ckj_const(b, 1);
        last = inst;
    }
    ckj_remove(b, last);
    last->next = NULL;
    ckj_append(b, (ckj_inst){.opcode = CKJ_I_IF, .index = {valid}, .body = first});
}

void ckj_branch_on_masks(ckj_builder *b)
{
    ckj_each_inst(b, visit, NULL);
}
