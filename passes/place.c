/* Gives each LDS buffer its address.
 *
 * The barriers outside all loops and conditions cut a kernel into phases. Buffers that are used in
 * no common phase, nor around one another's, may lie on the same bytes. */
#include "passes/pass.h"

#include <inttypes.h>

typedef struct {
    int phase;
    int first[CKJ_MAX_BUFFERS], last[CKJ_MAX_BUFFERS]; /* phases, from 1; 0 if it is never used */
} lifetimes;

static void note_use(ckj_builder *b, ckj_inst *inst, void *user)
{
    lifetimes *lives = user;
    lives->phase += inst->opcode == CKJ_I_BARRIER && b->nesting == 0;
    const ckj_access *access = inst->opcode == CKJ_I_AWAIT ? &inst->lds : ckj_lds_access(inst);
    if (!access)
        return;
    const int id = access->buffer->id;
    lives->first[id] = lives->first[id] ? lives->first[id] : lives->phase;
    lives->last[id] = lives->phase;
}

static int64_t first_fit(const ckj_builder *b, const lifetimes *lives, int id)
{
    const int64_t bytes = ckj_lds_bytes(b->buffers[id]);
    int64_t start = 0;
    for (int i = 0; i < id; i++) {
        const struct ckj_memory *other = b->buffers[i];
        const int64_t end = other->start + ckj_lds_bytes(other);
        if (lives->first[i] <= lives->last[id] && lives->first[id] <= lives->last[i] &&
            lives->first[i] && start < end && other->start < start + bytes) {
            start = end;
            i = -1;
        }
    }
    return start;
}

void ckj_place_lds(ckj_builder *b)
{
    lifetimes lives = {.phase = 1};
    ckj_each_inst(b, note_use, &lives);
    int64_t needed = 0;
    for (int id = 0; id < b->buffer_count; id++) {
        if (!lives.first[id])
            continue;
        b->buffers[id]->start = first_fit(b, &lives, id);
        needed = max64(needed, b->buffers[id]->start + ckj_lds_bytes(b->buffers[id]));
    }
    if (needed > b->family->lds_bytes)
        ckj_refuse(b, "the kernel needs %" PRId64 " bytes of LDS, and %s has %d", needed,
                   b->target->name, b->family->lds_bytes);
}
