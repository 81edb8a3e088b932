/* The instructions that compute values, in LLVM IR. */
#include "passes/llvm/emit.h"

#include <inttypes.h>

ll ll_operand_as(emitter *e, ckj_value x, ckj_type carrier)
{
    return ll_cast(e, e->values[x->id],
                   ll_type(e, carrier, ckj_value_bytes(x) / ckj_type_bytes(carrier)));
}

ll ll_operand(emitter *e, ckj_value x)
{
    return ll_operand_as(e, x, x->type);
}

static const char *literal(emitter *e, ckj_type type, uint64_t bits)
{
    const union {
        uint32_t bits;
        float number;
    } single = {(uint32_t)bits};
    const union {
        double number;
        uint64_t bits;
    } widened = {single.number};

    if (type == CKJ_F16)
        return ckj_format(e->builder, "0xH%04" PRIX64, bits);
    if (type == CKJ_F32 || type == CKJ_F64) /* LLVM spells both as an f64 */
        return ckj_format(e->builder, "0x%016" PRIX64, type == CKJ_F32 ? widened.bits : bits);
    const int unused = 64 - ckj_types[type].bits;
    return ckj_format(e->builder, "%" PRId64, (int64_t)(bits << unused) >> unused);
}

static ll constant(emitter *e, ckj_value like, uint64_t bits)
{
    if (bits == 0)
        return (ll){ll_held_type(e, like->type, like->count), "zeroinitializer"};
    const char *name = literal(e, like->type, bits);
    if (like->count > 1)
        name = ckj_format(e->builder, "splat (%s %s)", ll_type(e, like->type, 1), name);
    return (ll){ll_type(e, like->type, like->count), name};
}

/* An overloaded intrinsic whose result is like its operands. */
static ll overloaded(emitter *e, const char *name, ckj_value like, const ll *args, int count)
{
    name = ckj_format(e->builder, "%s.%s", name, ll_suffix(e, like->type, like->count));
    return ll_call_with(e, args[0].type, name, args, count, "");
}

/* For floats, signed and unsigned integers. An @ marks an intrinsic. */
static const char *const opcodes[CKJ_OP_COUNT][3] = {
    [CKJ_ABS] = {"@fabs"},
    [CKJ_SQRT] = {"@sqrt"},
    [CKJ_ADD] = {"fadd", "add", "add"},
    [CKJ_SUB] = {"fsub", "sub", "sub"},
    [CKJ_MUL] = {"fmul", "mul", "mul"},
    [CKJ_DIV] = {"fdiv"},
    [CKJ_MIN] = {"@minnum", "@smin", "@umin"},
    [CKJ_MAX] = {"@maxnum", "@smax", "@umax"},
    [CKJ_LESS] = {"fcmp olt", "icmp slt", "icmp ult"},
    [CKJ_EQUAL] = {"fcmp oeq", "icmp eq", "icmp eq"},
    [CKJ_AND] = {NULL, "and", "and"},
    [CKJ_OR] = {NULL, "or", "or"},
    [CKJ_XOR] = {NULL, "xor", "xor"},
    [CKJ_SHL] = {NULL, "shl", "shl"},
    [CKJ_SHR] = {NULL, "lshr", "lshr"},
    [CKJ_FMA] = {"@fma"},
};

static ll operate(emitter *e, const ckj_inst *inst)
{
    ckj_value first = inst->operands[0];
    const ckj_op op = (ckj_op)inst->number;
    const int kind = ckj_is_float(first->type) ? 0 : 1 + ckj_types[first->type].is_unsigned;
    const char *type = ll_type(e, inst->result->type, inst->result->count);
    ll x[3] = {ll_operand(e, first)};
    for (int i = 1; i < inst->operand_count; i++)
        x[i] = ll_operand(e, inst->operands[i]);

    if (op == CKJ_SELECT)
        return ll_define(e, type, "select $v, $v, $v", x[0], x[1], x[2]);
    if (op == CKJ_NEG)
        return kind ? ll_define(e, type, "sub $s zeroinitializer, $n", type, x[0])
                    : ll_define(e, type, "fneg $v", x[0]);
    if (op == CKJ_ABS && kind)
        return kind == 2 ? x[0] : overloaded(e, "abs", first, (ll[]){x[0], {"i1", "false"}}, 2);
    const char *opcode = opcodes[op][kind];
    if (!opcode) {
        ckj_refuse(e->builder, "%s needs the math pass", ckj_ops[op].name);
        return x[0];
    }
    if (*opcode == '@')
        return overloaded(e, opcode + 1, first, x, inst->operand_count);
    return ll_define(e, type, "$s $v, $n", opcode, x[0], x[1]);
}

static ll convert(emitter *e, ckj_value from, ckj_value to)
{
    const ll x = ll_operand(e, from);
    const char *type = ll_type(e, to->type, to->count);
    const ckj_type_info *source = &ckj_types[from->type], *target = &ckj_types[to->type];
    if (ckj_is_float(from->type) && !ckj_is_float(to->type))
        return LL_CALL(e, type,
                       ckj_format(e->builder, "fpto%ci.sat.%s.%s", target->is_unsigned ? 'u' : 's',
                                  ll_suffix(e, to->type, to->count),
                                  ll_suffix(e, from->type, to->count)),
                       overloaded(e, "rint", from, &x, 1));
    if (to->type == CKJ_BF16)
        type = ll_bfloat_type(e, to->count);

    const char *how = source->is_unsigned ? "zext" : "sext";
    if (ckj_is_float(from->type))
        how = source->bits < target->bits ? "fpext" : "fptrunc";
    else if (ckj_is_float(to->type))
        how = source->is_unsigned ? "uitofp" : "sitofp";
    else if (source->bits >= target->bits)
        how = source->bits > target->bits ? "trunc" : "bitcast";
    return ll_define(e, type, "$s $v to $s", how, x, type);
}

static ll each_element(emitter *e, const char *intrinsic, ckj_value from)
{
    ll elements[CKJ_MAX_VECTOR];
    for (int i = 0; i < from->count; i++)
        elements[i] = LL_CALL(e, "float", intrinsic,
                              ll_element(e, e->values[from->id], CKJ_F32, from->count, i));
    return ll_vector(e, elements, CKJ_F32, from->count);
}

/* The product of a chip with no matrix unit: each element of C is one dot product of the lane's own
 * rows, and they run through A's rows first. */
static ll multiply_in_lane(emitter *e, const ckj_inst *inst)
{
    const ckj_mma *mma = inst->mma;
    const ckj_type row_type = mma->form == CKJ_MMA_DOT ? CKJ_I32 : mma->c_type;
    ll rows[2][CKJ_MAX_VECTOR], sums[CKJ_MAX_VECTOR];
    int counts[2];
    for (int side = 0; side < 2; side++) {
        const ll all = ll_operand_as(e, inst->operands[side], row_type);
        counts[side] = inst->operands[side]->count / mma->k;
        for (int i = 0; i < counts[side]; i++)
            rows[side][i] = ll_cast(
                e, ll_element(e, all, row_type, counts[side], i),
                ll_type(e, mma->carrier, ckj_type_bytes(row_type) / ckj_type_bytes(mma->carrier)));
    }
    const char *name =
        ckj_format(e->builder, mma->form == CKJ_MMA_DOT ? "amdgcn.%s" : "%s", mma->intrinsic);
    const int count = inst->result->count;
    for (int i = 0; i < count; i++) {
        const ll args[] = {rows[0][i % counts[0]],
                           rows[1][i / counts[0]],
                           ll_element(e, e->values[inst->operands[2]->id], mma->c_type, count, i),
                           {"i1", "false"}};
        sums[i] = ll_call_with(e, args[2].type, name, args, mma->form == CKJ_MMA_DOT ? 4 : 3, "");
    }
    return ll_vector(e, sums, mma->c_type, count);
}

ll ll_compute(emitter *e, const ckj_inst *inst)
{
    ckj_value result = inst->result;
    switch (inst->opcode) {
    case CKJ_I_CONST:
        return constant(e, result, (uint64_t)inst->number);
    case CKJ_I_PARAM:
        return (ll){"double", ckj_format(e->builder, "%%%s",
                                         e->builder->signature->params[inst->number].name)};
    case CKJ_I_VALUE_OF:
        return result->type == CKJ_BOOL
                   ? ll_condition(e, inst->index[0])
                   : ll_index_as(e, inst->index[0], ll_type(e, result->type, 1));
    case CKJ_I_OP:
        return operate(e, inst);
    case CKJ_I_EXP2:
    case CKJ_I_RECIPROCAL:
        return each_element(e, inst->opcode == CKJ_I_EXP2 ? e->isa->exp2 : e->isa->reciprocal,
                            inst->operands[0]);
    case CKJ_I_CONVERT:
        return convert(e, inst->operands[0], result);
    case CKJ_I_PICK:
        return ll_pick(e, inst);
    case CKJ_I_MULTIPLY:
        return ckj_mma_is_in_lanes(inst->mma) ? multiply_in_lane(e, inst)
                                              : e->isa->multiply(e, inst);
    case CKJ_I_LOAD:
        return ll_access(e, inst);
    default: /* assignments and bitcasts */
        return e->values[inst->operands[0]->id];
    }
}
