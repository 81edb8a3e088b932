/* LLVM waits for each load just before its first use, one instruction for each. In a pinned loop
 * this pass waits there for the next few loads too, if they are old enough to have arrived.
 *
 * It is only for speed: LLVM still adds whatever else is needed. */
#include "passes/pass.h"

/* A load from LDS is waited for once it is this many matrix cycles old. One from memory is, if it
 * is younger than the needed one, and than a whole tile's matrix work, by at most this share of
 * that. */
enum { LDS_CYCLES = 64, MEMORY_SIXTEENTHS = 3 };

/* The operations of one unit, which finish in order. They are numbered from 1. */
typedef struct {
    int issued, finished;
    int *issue_cycle;

    bool drained; /* by a wait within this trip */
} queue;

typedef struct {
    queue queues[CKJ_UNIT_COUNT];
    struct source {
        ckj_unit unit;
        int number;
    } *sources; /* by value */
    int cycle, tile_cycles;
    bool inserting;
} simulation;

static void need(ckj_builder *b, simulation *s, ckj_value x)
{
    const struct source source = s->sources[x->id];
    queue *q = &s->queues[source.unit];
    if (source.number <= q->finished)
        return;
    q->finished = source.number;
    const int64_t youngest = source.unit == CKJ_UNIT_LDS
                                 ? s->cycle - LDS_CYCLES
                                 : min64(q->issue_cycle[source.number], s->cycle - s->tile_cycles) +
                                       s->tile_cycles * MEMORY_SIXTEENTHS / 16;
    while (q->finished < q->issued && q->issue_cycle[q->finished + 1] <= youngest)
        q->finished++;
    if (s->inserting)
        ckj_append(b, (ckj_inst){.opcode = CKJ_I_WAIT,
                                 .unit = source.unit,
                                 .number = q->issued - q->finished});
    q->drained = s->inserting && q->finished == q->issued;
}

static void run_trip(ckj_builder *b, simulation *s, ckj_inst *loop)
{
    b->cursor = &loop->body;
    for (ckj_inst *inst; (inst = *b->cursor) && !ckj_failed(b);) {
        b->time = inst->time;
        for (int i = 0; i < inst->operand_count; i++)
            need(b, s, inst->operands[i]);
        const ckj_unit unit = inst->opcode == CKJ_I_WAIT ? inst->unit : ckj_unit_of(inst);
        queue *q = &s->queues[unit];
        if (inst->opcode == CKJ_I_WAIT && q->drained) {
            ckj_remove(b, inst);
            continue;
        }
        if (inst->opcode == CKJ_I_WAIT)
            q->finished = (int)max64(q->finished, q->issued - inst->number);
        if (inst->access.buffer) {
            q->issue_cycle[++q->issued] = s->cycle;
            q->drained = false;
        }
        if (inst->result)
            s->sources[inst->result->id] = (struct source){unit, q->issued};
        s->cycle += inst->mma ? inst->mma->cycles : 0;
        b->cursor = &inst->next;
    }
}

static void visit(ckj_builder *b, ckj_inst *loop, void *user)
{
    (void)user;
    if (loop->opcode != CKJ_I_FOR || loop->number != CKJ_TIMED_PINNED)
        return;
    int count = 0, cycles = 0, tiles = 1;
    for (const ckj_inst *inst = loop->body; inst; inst = inst->next, count++) {
        if (inst->body)
            return;
        cycles += inst->mma ? inst->mma->cycles : 0;
        tiles = inst->mma ? inst->time / CKJ_TRIP + 1 : tiles;
    }
    simulation s = {.sources = CKJ_NEW(b, struct source, b->value_count)};
    s.tile_cycles = cycles / tiles;
    for (int unit = 0; unit < CKJ_UNIT_COUNT; unit++)
        s.queues[unit].issue_cycle = CKJ_NEW(b, int, 2 * count + 1);

    ckj_inst **cursor = b->cursor;
    run_trip(b, &s, loop); /* fills the queues as the trip before would have */
    s.inserting = true;
    run_trip(b, &s, loop);
    b->cursor = cursor;
}

void ckj_merge_waits(ckj_builder *b)
{
    if (b->family->takes_order)
        ckj_each_inst(b, visit, NULL);
}
