/* Keeps matrix instructions out of branches that only some lanes take. They need every lane, but
 * LLVM's back end does not know that of WMMA or of scaled MFMA, and sinks them to their first use.
 * An empty assembly statement that reads the product, and cannot move, holds them in place. */
#include "passes/llvm/emit.h"

/* The innermost scope that is still open from the time of the product. */
static int level_of(const emitter *e, const ll_product *product)
{
    int level = e->level;
    while (e->scopes[level].start > product->position)
        level--;
    return level;
}

static void anchor(emitter *e, ckj_value x, int level)
{
    const int inner = e->level;
    e->level = level;
    const ll first =
        ll_define(e, ll_type(e, x->type, 1), "extractelement $v, i32 0", e->values[x->id]);
    ll_define(e, NULL, "call void asm sideeffect \"\", \"v\"($v)", first);
    e->level = inner;
    e->products[x->id].name = NULL;
}

/* A sum is held by the next product that adds to it, or by a phi, which gives it another name. */
void ll_anchor_operands(emitter *e, const ckj_inst *inst)
{
    for (int i = 0; e->products && i < inst->operand_count; i++) {
        ckj_value x = inst->operands[i];
        const ll_product *product = &e->products[x->id];
        if (product->name != e->values[x->id].name || (inst->opcode == CKJ_I_MULTIPLY && i == 2))
            continue;
        const int level = level_of(e, product);
        if (inst->opcode != CKJ_I_ASSIGN || level < e->level)
            anchor(e, x, level);
    }
}

void ll_note_product(emitter *e, const ckj_inst *inst)
{
    const int id = inst->result->id;
    if (e->products && inst->opcode == CKJ_I_MULTIPLY && !ckj_mma_is_in_lanes(inst->mma))
        e->products[id] = (ll_product){e->values[id].name, e->position};
    else if (e->products && inst->opcode == CKJ_I_ASSIGN)
        e->products[id] = e->products[inst->operands[0]->id];
}
