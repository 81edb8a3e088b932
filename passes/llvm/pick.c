/* Rearranges elements in LLVM IR. Whole registers only change their names; narrow elements that
 * move within them take one byte permutation for each pair of source words. */
#include "passes/llvm/emit.h"

/* One unit of an operand: an element, or for packed elements a word. */
typedef struct {
    ckj_value part;
    int index;
} unit;

typedef struct {
    emitter *emitter;
    const ckj_inst *inst;
    ckj_type unit_type;
    int per_unit; /* elements */
} picking;

static bool same_unit(unit x, unit y)
{
    return x.part == y.part && x.index == y.index;
}

/* The unit that the result's i-th element comes from, and its position within that. */
static unit source_of(const picking *p, int i, int *within)
{
    const ckj_value *part = p->inst->operands;
    int position = p->inst->positions[i];
    while (position >= (*part)->count)
        position -= (*part++)->count;
    *within = position % p->per_unit;
    return (unit){*part, position / p->per_unit};
}

static ll fetch(const picking *p, unit u)
{
    emitter *e = p->emitter;
    if (u.part->count >= p->per_unit)
        return ll_element(e, ll_operand_as(e, u.part, p->unit_type), p->unit_type,
                          u.part->count / p->per_unit, u.index);
    if (ckj_value_bytes(u.part) == 1)
        return e->values[u.part->id];
    return ll_define(e, "i32", "zext $v to i32", ll_operand_as(e, u.part, CKJ_I16));
}

/* A word of `count` bytes, each the at[i]-th of the word from[i]. The others are left as they come.
 */
static ll gather_bytes(const picking *p, const unit *from, const int *at, int count)
{
    emitter *e = p->emitter;
    unit other = from[0];
    int bytes[4] = {0};
    bool in_order = true;
    for (int i = 0; i < count; i++) {
        if (!same_unit(from[i], from[0]) && !same_unit(other, from[0]) &&
            !same_unit(from[i], other)) {
            const ll low = gather_bytes(p, from, at, 2),
                     high = gather_bytes(p, from + 2, at + 2, 2);
            return e->isa->permute_bytes(e, low, high, (int[]){0, 1, 4, 5});
        }
        other = same_unit(from[i], from[0]) ? other : from[i];
        bytes[i] = at[i] + (same_unit(from[i], from[0]) ? 0 : 4);
        in_order &= bytes[i] == at[0] + i && bytes[i] < 4;
    }
    const ll first = fetch(p, from[0]);
    if (in_order)
        return at[0] ? ll_define(e, "i32", "lshr $v, $d", first, 8 * at[0]) : first;
    return e->isa->permute_bytes(e, first, same_unit(other, from[0]) ? first : fetch(p, other),
                                 bytes);
}

static ll make_unit(const picking *p, int first)
{
    int within;
    if (p->per_unit == 1)
        return fetch(p, source_of(p, first, &within));
    const int size = 4 / p->per_unit, count = (int)min64(4, ckj_value_bytes(p->inst->result));
    unit from[4];
    int at[4];
    for (int byte = 0; byte < 4; byte++) {
        from[byte] = source_of(p, first + byte % count / size, &within);
        at[byte] = within * size + byte % size;
    }
    return gather_bytes(p, from, at, count);
}

/* Written as a splat, the repeat costs nothing where instructions can select halves. */
static ll splat(emitter *e, ckj_value x, int count)
{
    const char *type = ll_type(e, x->type, count);
    const ll one = ll_define(e, type, "insertelement $s poison, $v, i32 0", type, ll_operand(e, x));
    return ll_define(e, type, "shufflevector $v, $s poison, <$d x i32> zeroinitializer", one, type,
                     count);
}

/* Whether it takes several whole units of one operand, in their order. */
static bool is_run(const picking *p)
{
    const ckj_inst *inst = p->inst;
    const int first = inst->positions[0], count = inst->result->count;
    bool run = inst->operand_count == 1 && first % p->per_unit == 0 && count > p->per_unit;
    for (int i = 0; i < count; i++)
        run &= inst->positions[i] == first + i;
    return run;
}

ll ll_pick(emitter *e, const ckj_inst *inst)
{
    ckj_value result = inst->result;
    const int bits = ckj_types[result->type].bits;
    if (inst->operand_count == 1 && inst->operands[0]->count == 1 && result->count > 1 && bits != 8)
        return splat(e, inst->operands[0], result->count);

    const bool packed = bits == 8 || bits == 16;
    const picking p = {e, inst, packed ? CKJ_I32 : result->type, packed ? 32 / bits : 1};
    if (result->count < p.per_unit) {
        const char *type = ckj_value_bytes(result) == 1 ? "i8" : "i16";
        return ll_define(e, type, "trunc $v to $s", make_unit(&p, 0), type);
    }
    if (is_run(&p))
        return ll_run(e, ll_operand_as(e, inst->operands[0], p.unit_type), p.unit_type,
                      inst->positions[0] / p.per_unit, result->count / p.per_unit);
    ll units[CKJ_MAX_VECTOR];
    for (int i = 0; i < result->count; i += p.per_unit)
        units[i / p.per_unit] = make_unit(&p, i);
    return ll_vector(e, units, p.unit_type, result->count / p.per_unit);
}
