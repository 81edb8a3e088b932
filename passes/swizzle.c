/* Chooses an XOR swizzle for each LDS buffer that asks for one, and puts its offsets through it.
 *
 * A swizzle XORs some high bits of an offset into the bits that choose the bank, but leaves the
 * bits within the widest access alone. One such term serves rows that are contiguous in K, however
 * many fit a bank line; further ones fold in more bits where writes and reads cross. The search
 * simply counts the conflicts of every access under each candidate. */
#include "passes/pass.h"

enum { MAX_PATTERNS = 16, HOT_WEIGHT = 64, BEST_TRIED_FURTHER = 12, MAX_CANDIDATES = 512 };

typedef struct {
    ckj_buffer lds;
    int lowest, highest; /* the bits of a byte offset that may change: [lowest, highest) */
    int count;
    struct {
        ckj_index lanes_part; /* accesses that differ in the rest count as alike */
        bool reads;
        int weight;
        ckj_lds_pattern pattern;
    } accesses[MAX_PATTERNS];
} survey;

typedef struct {
    ckj_swizzle terms[CKJ_SWIZZLE_TERMS];
    int64_t cost;
} candidate;

static bool writes_in_lane_order(const ckj_builder *b, const ckj_inst *inst)
{
    return inst->opcode == CKJ_I_COPY && !b->family->direct_scatters;
}

static void note_access(ckj_builder *b, ckj_inst *inst, void *user)
{
    survey *s = user;
    const ckj_access *access = ckj_lds_access(inst);
    if (!access || access->buffer != s->lds)
        return;
    const int bytes = ckj_access_bytes(inst);
    s->lowest = (int)max64(s->lowest, log2_of(bytes));
    if (writes_in_lane_order(b, inst)) {
        /* Lanes can only trade places within the wave's own aligned block. */
        ckj_index first = ckj_sub(access->offset, ckj_muli(b->lane, inst->number));
        s->highest = first->multiple % (inst->number * b->family->wave_size) ? 0 : s->highest;
        return;
    }
    ckj_index lanes_part = ckj_terms_on(access->offset, CKJ_ON_LANE);
    const bool reads = inst->opcode == CKJ_I_LOAD;
    int i = 0;
    while (i < s->count && (s->accesses[i].lanes_part != lanes_part ||
                            s->accesses[i].reads != reads || s->accesses[i].pattern.bytes != bytes))
        i++;
    if (i == MAX_PATTERNS)
        return;
    if (i == s->count) {
        s->accesses[s->count++].lanes_part = lanes_part;
        s->accesses[i].reads = reads;
        ckj_lds_pattern_of(b, inst, &s->accesses[i].pattern);
    }
    s->accesses[i].weight += b->nesting ? HOT_WEIGHT : 1;
}

/* Gives up once the cost reaches `bound`. */
static int64_t cost_of(const survey *s, const ckj_swizzle *terms, int64_t bound)
{
    int64_t cost = 0;
    for (int i = 0; i < s->count && cost < bound; i++) {
        ckj_lds_pattern pattern = s->accesses[i].pattern;
        for (int t = 0; t < CKJ_SWIZZLE_TERMS && terms[t].bits; t++)
            for (int lane = 0; lane < pattern.lanes; lane++)
                pattern.addresses[lane] = ckj_swizzled(terms[t], pattern.addresses[lane]);
        cost += (int64_t)s->accesses[i].weight * ckj_bank_conflicts(&pattern);
    }
    return cost;
}

/* Those that read the lowest bits come first: they need the fewest address registers. */
static int list_terms(const survey *s, candidate *list)
{
    uint32_t varying = 0;
    for (int i = 0; i < s->count; i++)
        for (int lane = 0; lane < s->accesses[i].pattern.lanes; lane++)
            varying |= s->accesses[i].pattern.addresses[lane] ^ s->accesses[i].pattern.addresses[0];
    const int end =
        (int)min64(log2_of(varying | 1), log2_of(s->lds->count * ckj_type_bytes(s->lds->type)));
    int count = 0;
    for (int top = s->lowest + 2; top <= end + 1; top++)
        for (int bits = 1; bits <= s->highest - s->lowest; bits++)
            for (int to = s->lowest; to + bits <= min64(s->highest, top - bits); to++)
                if (count < MAX_CANDIDATES)
                    list[count++] = (candidate){.terms = {{top - bits, to, bits}}};
    return count;
}

static void consider(const survey *s, candidate *next, candidate *best, int64_t bound)
{
    next->cost = cost_of(s, next->terms, bound);
    if (next->cost < best->cost)
        *best = *next;
}

static bool is_allowed(const survey *s, const candidate *c)
{
    bool allowed = true;
    for (const ckj_swizzle *t = c->terms; t < c->terms + CKJ_SWIZZLE_TERMS && t->bits; t++)
        allowed &= t->to >= s->lowest && t->to + t->bits <= s->highest;
    return allowed;
}

/* Buffers often come in twins, so what served the one before is tried first. */
static candidate search(const survey *s, candidate before)
{
    candidate singles[MAX_CANDIDATES], best = {0};
    best.cost = cost_of(s, best.terms, INT64_MAX);
    if (best.cost && is_allowed(s, &before) && cost_of(s, before.terms, 1) == 0)
        return before;
    const int count = list_terms(s, singles);
    for (int i = 0; i < count && best.cost; i++)
        consider(s, &singles[i], &best, INT64_MAX);

    for (int round = 0; round < min64(BEST_TRIED_FURTHER, count) && best.cost; round++) {
        candidate *first = singles;
        for (int i = 0; i < count; i++)
            first = singles[i].cost < first->cost ? &singles[i] : first;
        first->cost = INT64_MAX;
        for (int i = 0; i < count && best.cost; i++)
            consider(s, &(candidate){.terms = {first->terms[0], singles[i].terms[0]}}, &best,
                     best.cost);
    }
    const candidate pair = best;
    for (int i = 0; i < count && best.cost && pair.terms[1].bits; i++)
        consider(s, &(candidate){.terms = {pair.terms[0], pair.terms[1], singles[i].terms[0]}},
                 &best, best.cost);
    return best;
}

/* One term as a descriptor of one dimension: the offset's bit fields, one XORed into another. */
static ckj_descriptor describe(ckj_buffer lds, ckj_swizzle term)
{
    ckj_builder *b = lds->builder;
    const int64_t bytes = ckj_type_bytes(lds->type);
    const ckj_index lengths[] = {
        ckj_const(b, ceil_div(lds->count * bytes, 1 << (term.from + term.bits))),
        ckj_const(b, 1 << term.bits), ckj_const(b, 1 << (term.from - term.to - term.bits)),
        ckj_const(b, 1 << term.bits), ckj_const(b, (1 << term.to) / bytes)};
    return ckj_merge(ckj_xor_modulo(ckj_packed(b, COUNT_OF(lengths), lengths), 1, 3), 0,
                     COUNT_OF(lengths));
}

typedef struct {
    ckj_buffer lds;
    int count;
    ckj_descriptor terms[CKJ_SWIZZLE_TERMS];
    int64_t period; /* in elements, after which the pattern repeats */
    int visit;
} layout;

/* Most offsets differ from an earlier one by whole periods. */
static ckj_index swizzled(const layout *l, ckj_index offset)
{
    const int64_t periods = ckj_constant_part(offset) & -l->period;
    ckj_index within = ckj_addi(offset, -periods), result = within;
    if (within->visit == l->visit)
        return ckj_addi(within->memo.index, periods);
    for (int t = 0; t < l->count; t++)
        result = ckj_locate(l->terms[t], &result).offset;
    if (!ckj_failed(result->builder)) {
        within->visit = l->visit;
        within->memo.index = result;
    }
    return ckj_addi(result, periods);
}

/* A lane cannot choose where it writes, so it fetches what belongs there. Each term undoes itself.
 */
static void swizzle_source(ckj_builder *b, ckj_inst *copy, const layout *l)
{
    ckj_index offset = copy->lds.offset;
    for (int t = l->count - 1; t >= 0; t--)
        offset = ckj_locate(l->terms[t], &offset).offset;
    ckj_index lane = ckj_modi(ckj_divi(offset, copy->number), b->family->wave_size);
    copy->access.offset = ckj_substitute(copy->access.offset, b->lane, lane);
    copy->access.valid = ckj_substitute(copy->access.valid, b->lane, lane);
}

static void apply(ckj_builder *b, ckj_inst *inst, void *user)
{
    const layout *l = user;
    ckj_access *access = ckj_lds_access(inst);
    if (!access || access->buffer != l->lds)
        return;
    if (writes_in_lane_order(b, inst))
        swizzle_source(b, inst, l);
    else
        access->offset = swizzled(l, access->offset);
}

static candidate swizzle(ckj_builder *b, ckj_buffer lds, candidate before)
{
    survey s = {.lds = lds, .lowest = 2, .highest = log2_of(4L * b->family->lds_read[2].banks)};
    ckj_each_inst(b, note_access, &s);
    const candidate best = search(&s, before);
    layout l = {.lds = lds, .visit = ckj_new_visit(b)};
    for (; l.count < CKJ_SWIZZLE_TERMS && best.terms[l.count].bits; l.count++) {
        lds->swizzle[l.count] = best.terms[l.count];
        l.terms[l.count] = describe(lds, best.terms[l.count]);
        l.period = max64(l.period, (1 << (best.terms[l.count].from + best.terms[l.count].bits)) /
                                       ckj_type_bytes(lds->type));
        ckj_name_descriptor(ckj_format(b, "%s_swizzle%d", lds->name, l.count), l.terms[l.count]);
    }
    lds->wants_swizzle = false;
    if (l.count)
        ckj_each_inst(b, apply, &l);
    return best;
}

void ckj_swizzle_lds(ckj_builder *b)
{
    candidate last = {0};
    for (int i = 0; i < b->buffer_count && !ckj_failed(b); i++)
        if (b->buffers[i]->wants_swizzle)
            last = swizzle(b, b->buffers[i], last);
}
