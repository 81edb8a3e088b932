/* Builds the instructions that compute values, and checks their types. */
#include "ir/float_mode.h"
#include "ir/kernel.h"

#include <math.h>
#include <string.h>

struct ckj_register ckj_no_value = {.builder = &ckj_no_builder, .type = CKJ_F32, .count = 1};

ckj_value ckj_new_value(ckj_builder *b, ckj_type type, int count)
{
    if (!ckj_is_type(type) || ckj_types[type].bits == 4)
        ckj_refuse(b, "a value cannot have the type %s; hold four-bit numbers in bytes",
                   ckj_is_type(type) ? ckj_types[type].name : "given");
    if (!is_pow2(count) || count > CKJ_MAX_VECTOR)
        ckj_refuse(b, "a vector of %d elements: its width must be a power of two, up to %d", count,
                   CKJ_MAX_VECTOR);
    if (ckj_failed(b))
        return &ckj_no_value;
    return ckj_keep(b, &(struct ckj_register){b, type, count, b->value_count++, false},
                    sizeof(struct ckj_register));
}

ckj_builder *ckj_builder_of_values(const char *operation, const ckj_value *values, int count)
{
    ckj_builder *b = NULL;
    bool mixed = false;
    for (int i = 0; values && i < count; i++) {
        if (!b && values[i] && values[i] != &ckj_no_value)
            b = values[i]->builder;
        mixed |= !values[i] || values[i]->builder != b;
    }
    for (int i = 0; mixed && i < count; i++)
        ckj_refuse(values[i] ? values[i]->builder : NULL,
                   "%s: a value is missing, or belongs to another builder", operation);
    return ckj_failed(b) ? NULL : b;
}

ckj_type ckj_value_type(ckj_value x)
{
    return x ? x->type : CKJ_NO_TYPE;
}

int ckj_value_count(ckj_value x)
{
    return x ? x->count : 0;
}

static ckj_value derive(ckj_opcode opcode, ckj_value x, ckj_type type, int count)
{
    return ckj_append(x->builder, (ckj_inst){.opcode = opcode,
                                             .result = ckj_new_value(x->builder, type, count),
                                             .operands = &x,
                                             .operand_count = 1});
}

/* The result of a call that has nothing to compute. */
static ckj_value forward_operand(ckj_value x)
{
    return x->is_variable ? ckj_copy_value(x) : x;
}

/* ---- Constants and indices ---- */

ckj_value ckj_bits_constant(ckj_builder *b, ckj_type type, int count, uint64_t bits)
{
    ckj_value result = ckj_new_value(b, type, count);
    bits &= UINT64_MAX >> (64 - ckj_types[result->type].bits);
    return ckj_append(b,
                      (ckj_inst){.opcode = CKJ_I_CONST, .result = result, .number = (int64_t)bits});
}

static int64_t saturated_integer(ckj_type type, double number)
{
    const double largest = ckj_types[type].largest;
    if (number >= 0x1p63 && type == CKJ_I64)
        return INT64_MAX;
    const double least = ckj_types[type].is_unsigned ? 0 : -largest - 1;
    return isnan(number) ? 0 : llrint(fmin(fmax(number, least), largest));
}

ckj_value ckj_number(ckj_builder *b, ckj_type type, int count, double number)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    const union {
        double number;
        uint64_t bits;
    } wide = {number};
    const union {
        float number;
        uint32_t bits;
    } single = {(float)number};

    if (type == CKJ_F64 || wide.bits == 0 || !ckj_is_type(type))
        return ckj_bits_constant(b, type, count, wide.bits);
    if (type == CKJ_F32)
        return ckj_bits_constant(b, type, count, single.bits);
    if (ckj_is_float(type))
        return ckj_repeat(ckj_convert(ckj_number(b, CKJ_F64, 1, number), type), count);
    return ckj_bits_constant(b, type, count, (uint64_t)saturated_integer(type, number));
}

static bool is_index_type(ckj_type type)
{
    return type == CKJ_I32 || type == CKJ_I64 || type == CKJ_BOOL;
}

ckj_value ckj_value_of(ckj_index x, ckj_type type)
{
    ckj_builder *b = ckj_builder_of(__func__, &x, 1);
    if (!is_index_type(type))
        ckj_refuse(b, "ckj_value_of: the type must be i32, i64 or bool");
    if (b && type == CKJ_BOOL)
        ckj_check_condition(__func__, x);
    return ckj_append(
        b, (ckj_inst){.opcode = CKJ_I_VALUE_OF, .result = ckj_new_value(b, type, 1), .index = {x}});
}

static ckj_index index_of(ckj_value x, int64_t min, int64_t max, unsigned depends)
{
    ckj_builder *b = ckj_builder_of_values("ckj_index_of", &x, 1);
    if (b && (!is_index_type(x->type) || x->count != 1 || min > max))
        ckj_refuse(b, "ckj_index_of: it takes one i32, i64 or bool, and a range that is not empty");
    if (ckj_failed(b))
        return &ckj_no_index;
    ckj_index symbol =
        ckj_symbol(b, ckj_format(b, "$i%d", b->symbol_count++), depends, min, max, 1);
    ckj_append(
        b, (ckj_inst){
               .opcode = CKJ_I_INDEX_OF, .operands = &x, .operand_count = 1, .index = {symbol}});
    return symbol;
}

ckj_index ckj_index_of(ckj_value x, int64_t min, int64_t max)
{
    return index_of(x, min, max, CKJ_ON_VALUE | CKJ_ON_LANE);
}

ckj_index ckj_uniform_index_of(ckj_value x, int64_t min, int64_t max)
{
    return index_of(x, min, max, CKJ_ON_VALUE);
}

/* ---- Arithmetic ---- */

static bool is_defined_for(ckj_op op, ckj_type type)
{
    if (op == CKJ_SELECT)
        return true;
    if (type == CKJ_BOOL)
        return op == CKJ_AND || op == CKJ_OR || op == CKJ_XOR;
    return ckj_ops[op].domain == CKJ_FOR_NUMBERS ||
           (ckj_ops[op].domain == CKJ_FOR_FLOATS) == ckj_is_float(type);
}

static void check_operands(ckj_builder *b, ckj_op op, const ckj_value *operands, int arity,
                           int count)
{
    const char *name = ckj_ops[op].name;
    const ckj_type type = operands[arity - 1]->type;
    if (!is_defined_for(op, type))
        ckj_refuse(b, "%s is not defined for %s", name, ckj_types[type].name);
    for (int i = 0; i < arity; i++) {
        const ckj_type wanted = op == CKJ_SELECT && i == 0 ? CKJ_BOOL : type;
        if (operands[i]->type != wanted)
            ckj_refuse(b, "%s: operand %d is %s, and must be %s", name, i,
                       ckj_types[operands[i]->type].name, ckj_types[wanted].name);
        if (operands[i]->count != count && operands[i]->count != 1)
            ckj_refuse(b, "%s: its vectors have %d and %d elements", name, operands[i]->count,
                       count);
    }
}

ckj_value ckj_operate(ckj_op op, ckj_value *operands, int arity)
{
    const bool known = (unsigned)op < CKJ_OP_COUNT;
    ckj_builder *b = ckj_builder_of_values(known ? ckj_ops[op].name : "op", operands, arity);
    if (!ckj_require(b, known && ckj_ops[op].arity == arity, "%s does not take %d operands",
                     known ? ckj_ops[op].name : "this op", arity))
        return &ckj_no_value;
    int count = 1;
    for (int i = 0; i < arity; i++)
        count = (int)max64(count, operands[i]->count);
    check_operands(b, op, operands, arity, count);
    for (int i = 0; i < arity; i++)
        operands[i] = ckj_repeat(operands[i], count / operands[i]->count);
    const ckj_type type = op == CKJ_LESS || op == CKJ_EQUAL ? CKJ_BOOL : operands[arity - 1]->type;
    return ckj_append(b, (ckj_inst){.opcode = CKJ_I_OP,
                                    .result = ckj_new_value(b, type, count),
                                    .operands = operands,
                                    .operand_count = arity,
                                    .number = op});
}

ckj_value ckj_unary(ckj_op op, ckj_value x)
{
    return ckj_operate(op, &x, 1);
}

ckj_value ckj_binary(ckj_op op, ckj_value x, ckj_value y)
{
    return ckj_operate(op, (ckj_value[]){x, y}, 2);
}

ckj_value ckj_ternary(ckj_op op, ckj_value x, ckj_value y, ckj_value z)
{
    return ckj_operate(op, (ckj_value[]){x, y, z}, 3);
}

ckj_value ckj_with_number(ckj_op op, ckj_value x, double number)
{
    return ckj_binary(op, x, ckj_number(x->builder, x->type, x->count, number));
}

ckj_value ckj_with_bits(ckj_op op, ckj_value x, uint64_t bits)
{
    return ckj_binary(op, x, ckj_bits_constant(x->builder, x->type, x->count, bits));
}

ckj_value ckj_native(ckj_opcode opcode, ckj_value x)
{
    if (x->type != CKJ_F32)
        ckj_refuse(x->builder, "%s is only defined for f32", ckj_opcode_names[opcode]);
    return derive(opcode, x, x->type, x->count);
}

ckj_value ckj_convert(ckj_value x, ckj_type type)
{
    if (!ckj_builder_of_values(__func__, &x, 1))
        return &ckj_no_value;
    if (x->type != type && (type == CKJ_E8M0 || type == CKJ_BOOL))
        ckj_refuse(x->builder, "ckj_convert: nothing converts to %s", ckj_types[type].name);
    return x->type == type ? forward_operand(x) : derive(CKJ_I_CONVERT, x, type, x->count);
}

ckj_value ckj_bitcast(ckj_value x, ckj_type type)
{
    if (!ckj_builder_of_values(__func__, &x, 1))
        return &ckj_no_value;
    if (x->type == type)
        return forward_operand(x);
    const int bits = ckj_type_bits(type);
    if (bits < 8 || x->type == CKJ_BOOL || ckj_value_bytes(x) * 8 < bits) {
        ckj_refuse(x->builder, "ckj_bitcast: %d of %s do not make whole elements of the new type",
                   x->count, ckj_types[x->type].name);
        return &ckj_no_value;
    }
    return derive(CKJ_I_BITCAST, x, type, ckj_value_bytes(x) * 8 / bits);
}

/* ---- Rearranging ---- */

/* Finds the part that holds a position, and makes the position relative to it. */
static ckj_value part_at(const ckj_value *parts, int part_count, int *position)
{
    for (int i = 0; i < part_count && *position >= 0; *position -= parts[i++]->count)
        if (*position < parts[i]->count)
            return parts[i];
    return NULL;
}

/* The instruction lists only the parts that it takes from, so that it waits for no others. */
ckj_value ckj_pick(const ckj_value *parts, int part_count, const int *positions, int count)
{
    ckj_builder *b = ckj_builder_of_values(__func__, parts, part_count);
    if (!b)
        return &ckj_no_value;
    if (!is_pow2(count) || count > CKJ_MAX_VECTOR)
        return ckj_new_value(b, parts[0]->type, count);

    ckj_value used[CKJ_MAX_VECTOR] = {0};
    int taken[CKJ_MAX_VECTOR], used_count = 0;
    bool in_order = true;
    for (int i = 0; i < count; i++) {
        taken[i] = positions ? positions[i] : i;
        ckj_value part = part_at(parts, part_count, &taken[i]);
        if (!part || part->type != parts[0]->type) {
            ckj_refuse(b, "ckj_pick: element %d lies outside the parts, or their types differ", i);
            return &ckj_no_value;
        }
        int u = 0;
        for (; u < used_count && used[u] != part; u++)
            taken[i] += used[u]->count;
        used[u] = part;
        used_count += u == used_count;
        in_order &= taken[i] == i;
    }
    if (in_order && used[0]->count == count)
        return forward_operand(used[0]);
    return ckj_append(b,
                      (ckj_inst){.opcode = CKJ_I_PICK,
                                 .result = ckj_new_value(b, parts[0]->type, count),
                                 .operands = used,
                                 .operand_count = used_count,
                                 .positions = ckj_keep(b, taken, (size_t)count * sizeof *taken)});
}

ckj_value ckj_every(ckj_value x, int first, int step, int count)
{
    int positions[CKJ_MAX_VECTOR];
    for (int i = 0; i < count && i < CKJ_MAX_VECTOR; i++)
        positions[i] = (int)min64((int64_t)first + (int64_t)i * step, INT32_MAX);
    return ckj_pick(&x, 1, positions, count);
}

ckj_value ckj_extract(ckj_value x, int first, int count)
{
    return ckj_every(x, first, 1, count);
}

ckj_value ckj_repeat(ckj_value x, int times)
{
    if (times == 1)
        return x;
    int positions[CKJ_MAX_VECTOR];
    const int count = (int)min64((int64_t)x->count * times, INT32_MAX);
    for (int i = 0; i < count && i < CKJ_MAX_VECTOR; i++)
        positions[i] = i / times;
    return ckj_pick(&x, 1, positions, count);
}

ckj_value ckj_interleave(ckj_value even, ckj_value odd)
{
    int positions[2 * CKJ_MAX_VECTOR];
    for (int i = 0; i < 2 * even->count; i++)
        positions[i] = i / 2 + i % 2 * even->count;
    return ckj_pick((ckj_value[]){even, odd}, 2, positions, 2 * even->count);
}

/* ---- Variables ---- */

ckj_value ckj_copy_value(ckj_value x)
{
    return derive(CKJ_I_ASSIGN, x, x->type, x->count);
}

ckj_value ckj_variable(ckj_value initial)
{
    if (!ckj_builder_of_values(__func__, &initial, 1))
        return &ckj_no_value;
    ckj_value variable = ckj_copy_value(initial);
    if (variable != &ckj_no_value)
        variable->is_variable = true;
    return variable;
}

static bool can_assign(ckj_value variable, ckj_value x)
{
    ckj_builder *b = ckj_builder_of_values("ckj_assign", (ckj_value[]){variable, x}, 2);
    if (b && (variable->type != x->type || variable->count != x->count))
        ckj_refuse(b, "ckj_assign: the variable holds %d of %s, not %d of %s", variable->count,
                   ckj_types[variable->type].name, x->count, ckj_types[x->type].name);
    return !ckj_failed(b);
}

void ckj_overwrite_value(ckj_value destination, ckj_value x)
{
    if (can_assign(destination, x))
        ckj_append(x->builder, (ckj_inst){.opcode = CKJ_I_ASSIGN,
                                          .result = destination,
                                          .operands = &x,
                                          .operand_count = 1});
}

void ckj_assign(ckj_value variable, ckj_value x)
{
    if (can_assign(variable, x) &&
        ckj_require(x->builder, variable->is_variable,
                    "ckj_assign: the destination must be a result of ckj_variable"))
        ckj_overwrite_value(variable, x);
}

void ckj_keep_in(ckj_value *slot, ckj_value x)
{
    if (!*slot)
        *slot = x;
    else if (can_assign(*slot, x))
        x->builder->last->result = *slot;
}
