/* Writes the waits that LLVM cannot be trusted with: for LDS before each barrier, and for direct
 * copies at each await. Loads stay in flight across both.
 *
 * Copies finish in order, so an await lets as many stay pending as were issued after the buffer's
 * last, on the path that has the fewest. Other loads are not counted, since LLVM may merge them;
 * that only errs toward waiting longer. */
#include "passes/pass.h"

#include <string.h>

enum { NONE_PENDING = UINT8_MAX };

/* For each buffer, the operations issued since its last copy. */
typedef struct {
    uint8_t of[CKJ_MAX_BUFFERS];
} ages;

static bool counts_groups(const ckj_builder *b)
{
    return b->family->waits == CKJ_WAITS_GROUPS;
}

static bool ends_group(const ckj_inst *copy)
{
    const ckj_inst *next = copy->next;
    while (next && next->opcode != CKJ_I_COPY && next->opcode != CKJ_I_AWAIT && !next->body)
        next = next->next;
    return !next || next->opcode != CKJ_I_COPY || next->lds.buffer != copy->lds.buffer;
}

static void join(ages *into, const ages *other)
{
    for (int i = 0; i < CKJ_MAX_BUFFERS; i++)
        into->of[i] = (uint8_t)min64(into->of[i], other->of[i]);
}

/* Leaves in each await's `number` how many fewer than NONE_PENDING it allows. */
static void follow(ckj_builder *b, ckj_inst *inst, ages *now)
{
    for (; inst; inst = inst->next) {
        if (inst->opcode == CKJ_I_COPY && (!counts_groups(b) || ends_group(inst))) {
            for (int i = 0; i < b->buffer_count; i++)
                now->of[i] += now->of[i] < NONE_PENDING - 1;
            now->of[inst->lds.buffer->id] = 0;
        } else if (inst->opcode == CKJ_I_AWAIT) {
            const uint8_t allowed = now->of[inst->lds.buffer->id];
            inst->number = max64(inst->number, NONE_PENDING - allowed);
            for (int i = 0; i < b->buffer_count; i++)
                now->of[i] = now->of[i] >= allowed ? NONE_PENDING : now->of[i];
        } else if (inst->body) {
            const ages before = *now;
            follow(b, inst->body, now);
            if (ckj_may_repeat(inst) && memcmp(now, &before, sizeof before) != 0) {
                join(now, &before);
                follow(b, inst->body, now);
            }
            if (!ckj_is(ckj_entry_condition(inst), 1))
                join(now, &before);
        }
    }
}

static void wait_for(ckj_builder *b, ckj_unit unit, int64_t allowed)
{
    ckj_append(b, (ckj_inst){.opcode = CKJ_I_WAIT, .unit = unit, .number = allowed});
}

static void visit(ckj_builder *b, ckj_inst *inst, void *user)
{
    (void)user;
    if (inst->opcode == CKJ_I_BARRIER && !counts_groups(b))
        wait_for(b, CKJ_UNIT_LDS, 0);
    if (inst->opcode == CKJ_I_AWAIT && inst->number)
        wait_for(b, CKJ_UNIT_MEMORY, NONE_PENDING - inst->number);
    if (inst->opcode == CKJ_I_AWAIT)
        ckj_remove(b, inst);
    if (inst->opcode == CKJ_I_COPY && counts_groups(b) && ends_group(inst)) {
        b->cursor = &inst->next;
        ckj_append(b, (ckj_inst){.opcode = CKJ_I_COMMIT});
    }
}

void ckj_insert_waits(ckj_builder *b)
{
    ages now;
    memset(&now, NONE_PENDING, sizeof now);
    follow(b, b->body, &now);
    ckj_each_inst(b, visit, NULL);
}
