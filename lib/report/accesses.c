/* What the IR tells a report: which loop is hot, how many K tiles a trip of it covers, and the bank
 * conflicts of every access to LDS. */
#include "lib/report/report.h"

typedef struct {
    int64_t matrix_cycles, instructions;
    bool has_loop;
} weight;

static void weigh(ckj_analysis *a, ckj_inst *inst, weight *sum, weight *best)
{
    for (; inst; inst = inst->next) {
        weight inner = {0};
        weigh(a, inst->body, &inner, best);
        const bool repeats = inst->body && ckj_may_repeat(inst);
        const int64_t lead = inner.matrix_cycles - best->matrix_cycles;
        if (repeats && !inner.has_loop &&
            (lead > 0 || (lead == 0 && inner.instructions > best->instructions))) {
            a->loop = inst;
            *best = inner;
        }
        a->mma = a->mma ? a->mma : inst->mma;
        sum->matrix_cycles += inner.matrix_cycles + (inst->mma ? inst->mma->cycles : 0);
        sum->instructions += inner.instructions + 1;
        sum->has_loop |= inner.has_loop || (repeats && (inner.matrix_cycles || !a->mma));
    }
}

static int k_tiles_of(const ckj_inst *loop)
{
    int tiles = 1;
    for (const ckj_inst *inst = loop->body; inst; inst = inst->next)
        if (inst->mma)
            tiles = (int)max64(tiles, inst->time / CKJ_TRIP + 1);
    return tiles;
}

static int groups_served(const ckj_lds_pattern *pattern)
{
    int groups = 0;
    for (size_t g = 0; g < COUNT_OF(pattern->groups->groups); g++)
        groups += pattern->groups->groups[g] != 0;
    return groups * pattern->lanes / 32;
}

static bool are_alike(const ckj_lds_report *x, const ckj_lds_report *y)
{
    return x->buffer == y->buffer && x->operation == y->operation && x->bytes == y->bytes &&
           x->conflicts == y->conflicts && x->in_hot_loop == y->in_hot_loop;
}

static void count_access(ckj_builder *b, ckj_inst *inst, void *user)
{
    (void)b;
    *(int *)user += ckj_lds_access(inst) != NULL;
}

static void report_access(ckj_builder *b, ckj_inst *inst, void *user)
{
    ckj_analysis *a = user;
    if (!ckj_lds_access(inst))
        return;
    ckj_lds_report *all = (ckj_lds_report *)a->report.lds, *row = &all[a->report.lds_count];
    ckj_lds_pattern *pattern = &a->patterns[a->report.lds_count];
    ckj_lds_pattern_of(b, inst, pattern);
    *row = (ckj_lds_report){.buffer = ckj_lds_access(inst)->buffer->name,
                            .operation = ckj_opcode_names[inst->opcode],
                            .bytes = pattern->bytes,
                            .conflicts = ckj_bank_conflicts(pattern)};
    row->cycles = groups_served(pattern) + row->conflicts;
    for (int i = 0; i < b->nesting; i++)
        row->in_hot_loop |= b->open[i] == a->loop;
    if (row->in_hot_loop) {
        a->lds_cycles += row->cycles;
        a->report.hot_loop.bank_conflicts += row->conflicts;
    }
    ckj_lds_report *like = all;
    while (!are_alike(like, row))
        like++;
    like->count++;
    a->report.lds_count += like == row;
}

void ckj_analyse_accesses(ckj_analysis *a)
{
    ckj_builder *b = a->builder;
    weigh(a, b->body, &(weight){0}, &(weight){0});
    a->report.hot_loop.k_tiles = a->loop ? k_tiles_of(a->loop) : 1;
    int count = 0;
    ckj_each_inst(b, count_access, &count);
    a->report.lds = CKJ_NEW(b, ckj_lds_report, count);
    a->patterns = CKJ_NEW(b, ckj_lds_pattern, count);
    ckj_each_inst(b, report_access, a);
}
