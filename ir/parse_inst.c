/* Reads one instruction, and makes it with the builder's own calls, which check it. */
#include "ir/parse.h"

#include <stdlib.h>
#include <string.h>

/* What stands before the equals sign. */
typedef struct {
    parse_binding *binding;
    ckj_type type;
    int count;
} result;

typedef struct {
    ckj_value at[CKJ_MAX_VECTOR];
    int count;
} operands;

ckj_value parse_operand(parser *p)
{
    const parse_word word = parse_name(p, "a value");
    ckj_value x = parse_look_up(p, word.text)->value;
    if (!x)
        ckj_refuse(p->builder, "there is no value named '%s'", word.text);
    return x ? x : &ckj_no_value;
}

static void read_operands(parser *p, operands *list)
{
    list->count = 0;
    do
        list->at[list->count++] = parse_operand(p);
    while (list->count < CKJ_MAX_VECTOR && parse_accept(p, ","));
}

/* ---- Instructions that give a value ---- */

static ckj_value read_param(parser *p)
{
    ckj_builder *b = p->builder;
    for (int slot = 0; slot < b->signature->param_count; slot++) {
        const ckj_param *param = &b->signature->params[slot];
        if (param->kind == CKJ_PARAM_SCALAR && parse_accept(p, param->name))
            return ckj_append(b, (ckj_inst){.opcode = CKJ_I_PARAM,
                                            .result = ckj_new_value(b, CKJ_F64, 1),
                                            .number = slot});
    }
    parse_expected(p, "a scalar parameter");
    return &ckj_no_value;
}

static ckj_value read_op(parser *p)
{
    ckj_op op = 0;
    while ((int)op < CKJ_OP_COUNT && !parse_accept(p, ckj_ops[op].name))
        op++;
    if ((int)op == CKJ_OP_COUNT)
        parse_expected(p, "an operation, such as add");
    operands list;
    read_operands(p, &list);
    return ckj_operate(op, list.at, list.count);
}

static ckj_value read_pick(parser *p, int count)
{
    int positions[CKJ_MAX_VECTOR];
    parse_expect(p, "[");
    for (int i = 0; i < count; i++)
        positions[i] = (int)parse_number(p, "a position", 0, INT32_MAX);
    parse_expect(p, "]");
    operands list;
    read_operands(p, &list);
    return ckj_pick(list.at, list.count, positions, count);
}

static ckj_value read_multiply(parser *p)
{
    const ckj_target *target = p->builder->target;
    const parse_word name = parse_name(p, "a matrix instruction");
    const ckj_type a = parse_type(p), b = parse_type(p);
    operands list;
    read_operands(p, &list);
    const ckj_mma *mma;
    for (size_t i = 0; (mma = ckj_target_mma(target, i)); i++)
        if (strcmp(mma->intrinsic, name.text) == 0 && mma->a_type == a && mma->b_type == b)
            return ckj_multiply_all(mma, list.at, list.count);
    ckj_refuse(p->builder, "%s has no instruction %s for %s times %s", target->name, name.text,
               ckj_types[a].name, ckj_types[b].name);
    return &ckj_no_value;
}

static ckj_value read_computation(parser *p, ckj_opcode opcode, const result *r)
{
    switch (opcode) {
    case CKJ_I_CONST:
        return ckj_bits_constant(p->builder, r->type, r->count,
                                 (uint64_t)parse_number(p, "bits", INT64_MIN, INT64_MAX));
    case CKJ_I_PARAM:
        return read_param(p);
    case CKJ_I_VALUE_OF:
        return ckj_value_of(parse_index(p), r->type);
    case CKJ_I_ASSIGN:
        return parse_operand(p);
    case CKJ_I_OP:
        return read_op(p);
    case CKJ_I_EXP2:
    case CKJ_I_RECIPROCAL:
        return ckj_native(opcode, parse_operand(p));
    case CKJ_I_CONVERT:
        return ckj_convert(parse_operand(p), r->type);
    case CKJ_I_BITCAST:
        return ckj_bitcast(parse_operand(p), r->type);
    case CKJ_I_PICK:
        return read_pick(p, r->count);
    case CKJ_I_MULTIPLY:
        return read_multiply(p);
    case CKJ_I_LOAD:
        return parse_load(p, r->count);
    default:
        ckj_refuse(p->builder, "%s gives no value", ckj_opcode_names[opcode]);
        return &ckj_no_value;
    }
}

static result read_result(parser *p)
{
    result r = {parse_look_up(p, parse_name(p, "a value").text), CKJ_NO_TYPE, 0};
    parse_expect(p, ":");
    const parse_word shape = parse_name(p, "a type and width");
    const char *times = strrchr(shape.text, 'x');
    char *end = NULL;
    const long count = times ? strtol(times + 1, &end, 10) : 0;
    r.type = times ? ckj_type_find(shape.text, (size_t)(times - shape.text)) : CKJ_NO_TYPE;
    if (r.type == CKJ_NO_TYPE || *end || !is_pow2(count) || count > CKJ_MAX_VECTOR)
        ckj_refuse(p->builder,
                   "expected a type and a width that is a power of two up to %d, such as f32x4, "
                   "not '%s'",
                   CKJ_MAX_VECTOR, shape.text);
    r.count = (int)count;
    parse_expect(p, "=");
    return r;
}

static ckj_opcode read_opcode(parser *p)
{
    return parse_choice(p, "an instruction", ckj_opcode_names, CKJ_OPCODE_COUNT);
}

static void read_assignment(parser *p)
{
    ckj_builder *b = p->builder;
    const char *start = p->at;
    const result r = read_result(p);
    const ckj_opcode opcode = read_opcode(p);
    if (ckj_failed(b))
        return;
    const ckj_inst *before = b->last;
    ckj_value x = read_computation(p, opcode, &r);
    if (ckj_failed(b))
        return;
    p->mark = start;
    if (x->type != r.type || x->count != r.count)
        ckj_refuse(b, "%s gives %sx%d, not %sx%d", ckj_opcode_names[opcode],
                   ckj_types[x->type].name, x->count, ckj_types[r.type].name, r.count);
    /* A call that had nothing to do gave back its operand. */
    ckj_keep_in(&r.binding->value, b->last == before ? ckj_copy_value(x) : x);
}

/* ---- The others ---- */

static void name_symbol(parser *p, parse_binding *binding, ckj_index symbol)
{
    const char *name = binding->name.text;
    if (name[1] == 'e' && name[2] >= '0' && name[2] <= '9')
        ckj_refuse(p->builder, "the name %s is kept for a let", name);
    if (!ckj_failed(p->builder))
        symbol->name = name;
    binding->index = symbol;
}

static void read_index_of(parser *p)
{
    parse_binding *binding = parse_new_index(p);
    int64_t min, max;
    parse_range(p, &min, &max);
    const bool uniform = parse_accept(p, "uniform");
    ckj_value x = parse_operand(p);
    if (uniform && x->type != CKJ_I32)
        ckj_refuse(p->builder, "only an i32 can be uniform");
    name_symbol(p, binding, (uniform ? ckj_uniform_index_of : ckj_index_of)(x, min, max));
}

static void read_opening(parser *p)
{
    const ckj_timing timing = parse_accept(p, "pinned")   ? CKJ_TIMED_PINNED
                              : parse_accept(p, "groups") ? CKJ_TIMED_GROUPS
                                                          : CKJ_UNTIMED;
    parse_expect(p, "{");
    if (!ckj_failed(p->builder))
        p->builder->last->number = timing;
}

static void read_loop(parser *p)
{
    parse_binding *binding = parse_new_index(p);
    parse_expect(p, "from");
    ckj_index begin = parse_index(p);
    parse_expect(p, "to");
    name_symbol(p, binding, ckj_for(begin, parse_index(p)));
    read_opening(p);
}

/* A note is the rest of its line, whatever that holds. */
static void read_note(parser *p)
{
    const char *text = p->at + (p->at < p->end);
    char line[256];
    snprintf(line, sizeof line, "%.*s", (int)min64(p->end - text, sizeof line), text);
    ckj_note(p->builder, line);
    p->at = p->end;
}

/* Reads "UNIT COUNT", for a unit from `first` on. */
static void read_counted(parser *p, ckj_opcode opcode, ckj_unit first)
{
    const ckj_unit unit =
        first + parse_choice(p, "a unit", ckj_unit_names + first, CKJ_UNIT_COUNT - (int)first);
    const int64_t count = parse_number(p, "a count", 0, CKJ_MAX_INSTRUCTIONS);
    ckj_append(p->builder, (ckj_inst){.opcode = opcode, .unit = unit, .number = count});
}

static void read_effect(parser *p, ckj_opcode opcode)
{
    switch (opcode) {
    case CKJ_I_INDEX_OF:
        read_index_of(p);
        break;
    case CKJ_I_STORE:
        parse_store(p);
        break;
    case CKJ_I_COPY:
        parse_copy(p);
        break;
    case CKJ_I_AWAIT:
        ckj_await(parse_buffer(p));
        break;
    case CKJ_I_FOR:
        read_loop(p);
        break;
    case CKJ_I_IF:
        ckj_if(parse_index(p));
        read_opening(p);
        break;
    case CKJ_I_NOTE:
        read_note(p);
        break;
    case CKJ_I_GROUP:
    case CKJ_I_WAIT:
        read_counted(p, opcode, opcode == CKJ_I_GROUP ? CKJ_UNIT_MATRIX : CKJ_UNIT_MEMORY);
        break;
    case CKJ_I_PRIORITY:
        ckj_append(p->builder,
                   (ckj_inst){.opcode = opcode, .number = parse_number(p, "a priority", 0, 3)});
        break;
    case CKJ_I_BARRIER:
    case CKJ_I_FENCE:
    case CKJ_I_COMMIT:
        ckj_append(p->builder, (ckj_inst){.opcode = opcode});
        break;
    default:
        ckj_refuse(p->builder, "%s needs a result, such as %%1:f32x4 =", ckj_opcode_names[opcode]);
    }
}

void parse_instruction(parser *p)
{
    p->builder->time = parse_accept(p, "@") ? (int)parse_number(p, "a time", 0, 1 << 30) : 0;
    if (parse_peek(p) == '%')
        read_assignment(p);
    else
        read_effect(p, read_opcode(p));
}
