/* Sorts each timed region by the times at which its instructions want to be issued, which deals
 * the memory work out between the matrix instructions.
 *
 * An instruction is first made no earlier than those it depends on, so any times give a right
 * kernel. The order is then either pinned, or described to LLVM's scheduler as groups. */
#include "passes/pass.h"

#include <stdlib.h>

typedef struct {
    int *written, *used;     /* by value: the latest times */
    int lds, barrier, floor; /* the latest access to LDS, barrier, and thing that nothing passes */
    int latest;
} timeline;

static int later(int x, int y)
{
    return x > y ? x : y;
}

static bool stays_in_place(const ckj_inst *inst)
{
    const bool writes_memory = inst->opcode == CKJ_I_STORE && ckj_unit_of(inst) == CKJ_UNIT_MEMORY;
    return inst->body || inst->opcode == CKJ_I_INDEX_OF || writes_memory;
}

static void delay(timeline *t, ckj_inst *inst)
{
    const bool in_lds = ckj_lds_access(inst);
    const bool parts = inst->opcode == CKJ_I_BARRIER || inst->opcode == CKJ_I_AWAIT ||
                       (in_lds && !ckj_lds_access(inst)->buffer->staged);
    int time = later(inst->time, stays_in_place(inst) ? t->latest : t->floor);
    for (int i = 0; i < inst->operand_count; i++)
        time = later(time, t->written[inst->operands[i]->id]);
    if (inst->result)
        time = later(time, t->used[inst->result->id]);
    time = later(time, parts ? t->lds : in_lds ? t->barrier : 0);

    for (int i = 0; i < inst->operand_count; i++)
        t->used[inst->operands[i]->id] = later(t->used[inst->operands[i]->id], time);
    if (inst->result)
        t->written[inst->result->id] = t->used[inst->result->id] = time;
    t->lds = in_lds || parts ? later(t->lds, time) : t->lds;
    t->barrier = parts ? time : t->barrier;
    t->floor = stays_in_place(inst) ? time : t->floor;
    t->latest = later(t->latest, time);
    inst->time = time;
}

typedef struct {
    ckj_inst *inst;
    int position;
} entry;

static int by_time(const void *left, const void *right)
{
    const entry *x = left, *y = right;
    if (x->inst->time != y->inst->time)
        return x->inst->time < y->inst->time ? -1 : 1;
    return x->position - y->position;
}

static void sort(ckj_builder *b, ckj_inst *region, timeline *t)
{
    int count = 0;
    for (ckj_inst *inst = region->body; inst; inst = inst->next, count++)
        delay(t, inst);
    entry *entries = CKJ_NEW(b, entry, count);
    ckj_inst *inst = region->body, **link = &region->body;
    for (int i = 0; i < count; i++, inst = inst->next)
        entries[i] = (entry){inst, i};
    qsort(entries, (size_t)count, sizeof *entries, by_time);
    for (int i = 0; i < count; link = &entries[i++].inst->next)
        *link = entries[i].inst;
    *link = NULL;
}

/* A fence goes wherever the work passes from one unit to another. */
static void pin(ckj_builder *b, ckj_inst *region)
{
    ckj_inst *previous = NULL;
    for (ckj_inst *inst = region->body; inst; inst = inst->next) {
        if (ckj_unit_of(inst) == CKJ_UNIT_NONE)
            continue;
        if (previous && ckj_unit_of(previous) != ckj_unit_of(inst)) {
            b->cursor = &previous->next;
            b->time = previous->time;
            ckj_append(b, (ckj_inst){.opcode = CKJ_I_FENCE});
        }
        previous = inst;
    }
}

/* Describes the instructions from `first` up to `end`, in groups that go in at `end`. */
static void describe_stretch(ckj_builder *b, const ckj_inst *first, ckj_inst **end)
{
    b->cursor = end;
    b->last = NULL;
    for (const ckj_inst *inst = first; inst && inst != *end; inst = inst->next) {
        const ckj_unit unit = ckj_unit_of(inst);
        b->time = inst->time;
        if (unit != CKJ_UNIT_NONE && b->last && b->last->unit == unit)
            b->last->number++;
        else if (unit != CKJ_UNIT_NONE)
            ckj_append(b, (ckj_inst){.opcode = CKJ_I_GROUP, .unit = unit, .number = 1});
    }
}

/* Among groups, LLVM 19 loses the order between LDS accesses and a barrier. So each barrier is
 * fenced off, and the stretches between barriers have groups of their own. */
static void describe_groups(ckj_builder *b, ckj_inst *region)
{
    ckj_inst *first = region->body, **link = &region->body;
    for (; *link; link = &(*link)->next) {
        ckj_inst *barrier = *link;
        if (barrier->opcode != CKJ_I_BARRIER)
            continue;
        describe_stretch(b, first, link);
        b->time = barrier->time;
        ckj_append(b, (ckj_inst){.opcode = CKJ_I_FENCE});
        b->cursor = &barrier->next;
        ckj_append(b, (ckj_inst){.opcode = CKJ_I_FENCE});
        link = &barrier->next;
        first = (*link)->next;
    }
    describe_stretch(b, first, link);
}

static void order(ckj_builder *b, ckj_inst *region, void *user)
{
    (void)user;
    if (!region->body || region->number == CKJ_UNTIMED)
        return;
    ckj_inst **cursor = b->cursor;
    timeline t = {.written = CKJ_NEW(b, int, b->value_count),
                  .used = CKJ_NEW(b, int, b->value_count)};
    sort(b, region, &t);
    if (b->family->takes_order && region->number == CKJ_TIMED_PINNED)
        pin(b, region);
    else if (b->family->takes_order)
        describe_groups(b, region);
    b->cursor = cursor;
}

void ckj_order_regions(ckj_builder *b)
{
    ckj_each_inst(b, order, NULL);
}
