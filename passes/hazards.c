/* Refuses a pipeline in which a wave could read LDS that another is writing.
 *
 * It looks at staged buffers only, where any read may touch any thread's write. So a barrier must
 * stand between a buffer's reads and writes on every path, and an await before that for copies.
 * A barrier that only some waves take staggers them until the next such; meanwhile it takes two. */
#include "passes/pass.h"

/* What may have happened to a buffer since the last barrier; COPYING, since its last await. */
enum { READ = 1, WRITTEN = 2, COPYING = 4 };
enum { LAGGING = 3 }; /* the shift to what waves that lag may still do after the next barrier */

typedef struct {
    uint8_t of[CKJ_MAX_BUFFERS];
    bool staggered;
} history;

static uint8_t by_all_waves(const history *past, int deed)
{
    return (uint8_t)(past->staggered ? deed | deed << LAGGING : deed);
}

static void check_access(ckj_builder *b, const ckj_inst *inst, ckj_buffer lds, history *all)
{
    uint8_t *past = &all->of[lds->id];
    const bool reads = inst->opcode == CKJ_I_LOAD;
    if (reads && *past & COPYING)
        ckj_refuse(b, "LDS hazard: %s is read with no await after a copy to it", lds->name);
    if (*past & (reads ? WRITTEN : READ))
        ckj_refuse(b, "LDS hazard: %s is %s with no barrier after it was %s", lds->name,
                   reads ? "read" : "written", reads ? "written" : "read");
    *past |= inst->opcode == CKJ_I_COPY ? COPYING : by_all_waves(all, reads ? READ : WRITTEN);
}

static void follow(ckj_builder *b, ckj_inst *inst, history *past, bool twice);

/* A second trip meets what the first left behind. It need not repeat the inner loops again. */
static void follow_region(ckj_builder *b, ckj_inst *region, history *past, bool twice)
{
    const history before = *past;
    follow(b, region->body, past, twice);
    if (twice && ckj_may_repeat(region))
        follow(b, region->body, past, false);
    if (!ckj_is(ckj_entry_condition(region), 1))
        for (int i = 0; i < b->buffer_count; i++)
            past->of[i] |= before.of[i];
    past->staggered ^=
        region->body->opcode == CKJ_I_BARRIER && !!(region->index[0]->depends & CKJ_ON_WAVE);
}

static void follow(ckj_builder *b, ckj_inst *inst, history *past, bool twice)
{
    for (; inst; inst = inst->next) {
        const ckj_access *access = ckj_lds_access(inst);
        if (access && access->buffer->staged)
            check_access(b, inst, access->buffer, past);
        if (inst->opcode == CKJ_I_AWAIT && past->of[inst->lds.buffer->id] & COPYING)
            past->of[inst->lds.buffer->id] = by_all_waves(past, WRITTEN);
        for (int i = 0; inst->opcode == CKJ_I_BARRIER && i < b->buffer_count; i++)
            past->of[i] = (past->of[i] & COPYING) | past->of[i] >> LAGGING;
        if (inst->body)
            follow_region(b, inst, past, twice);
    }
}

void ckj_check_hazards(ckj_builder *b)
{
    follow(b, b->body, &(history){0}, true);
}
