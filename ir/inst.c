/* Instructions in general, and those that steer a kernel: loops, conditions and barriers. */
#include "ir/kernel.h"

#include <ctype.h>
#include <string.h>

const char *const ckj_opcode_names[] = {
    "const",   "param", "value_of", "index_of", "assign", "op",   "exp2",  "reciprocal", "convert",
    "bitcast", "pick",  "multiply", "load",     "store",  "copy", "await", "barrier",    "for",
    "if",      "note",  "priority", "fence",    "group",  "wait", "commit"};
const char *const ckj_unit_names[] = {"none", "matrix", "memory", "lds"};
const char *const ckj_policy_names[] = {"default", "stream", "device", "system"};

ckj_value ckj_append(ckj_builder *b, ckj_inst inst)
{
    if (!ckj_failed(b) && ++b->inst_count > CKJ_MAX_INSTRUCTIONS)
        ckj_refuse(b, "the kernel has more than %d instructions", CKJ_MAX_INSTRUCTIONS);
    if (ckj_failed(b))
        return &ckj_no_value;
    inst.operands = (ckj_value *)ckj_keep(b, (const void *)inst.operands,
                                          (size_t)inst.operand_count * sizeof(ckj_value));
    inst.time = b->time;
    inst.next = *b->cursor;
    *b->cursor = b->last = ckj_keep(b, &inst, sizeof inst);
    b->cursor = &b->last->next;
    return inst.result;
}

ckj_unit ckj_unit_of(const ckj_inst *inst)
{
    if (inst->access.buffer)
        return inst->access.buffer->space == CKJ_LDS ? CKJ_UNIT_LDS : CKJ_UNIT_MEMORY;
    return inst->opcode == CKJ_I_MULTIPLY ? CKJ_UNIT_MATRIX : CKJ_UNIT_NONE;
}

ckj_index ckj_entry_condition(const ckj_inst *region)
{
    return region->opcode == CKJ_I_IF ? region->index[0]
                                      : ckj_less(region->index[1], region->index[2]);
}

bool ckj_may_repeat(const ckj_inst *region)
{
    return region->opcode == CKJ_I_FOR && ckj_sub(region->index[2], region->index[1])->max > 1;
}

int ckj_access_bytes(const ckj_inst *inst)
{
    if (inst->opcode == CKJ_I_COPY)
        return (int)inst->number * ckj_type_bytes(inst->access.buffer->type);
    return ckj_value_bytes(inst->opcode == CKJ_I_LOAD ? inst->result : inst->operands[0]);
}

ckj_index *ckj_index_slot(ckj_inst *inst, int index)
{
    ckj_index *const slots[] = {&inst->index[0],      &inst->index[1],       &inst->index[2],
                                &inst->access.offset, &inst->access.valid,   &inst->access.base,
                                &inst->access.scalar, &inst->access.enabled, &inst->lds.offset,
                                &inst->lds.base};
    return (size_t)index < COUNT_OF(slots) ? slots[index] : NULL;
}

static bool open_region(ckj_builder *b, ckj_inst inst)
{
    if (b->nesting == CKJ_MAX_NESTING)
        ckj_refuse(b, "loops and conditions nest more than %d deep", CKJ_MAX_NESTING);
    ckj_append(b, inst);
    if (ckj_failed(b))
        return false;
    b->open[b->nesting++] = b->last;
    b->cursor = &b->last->body;
    return true;
}

ckj_index ckj_for(ckj_index begin, ckj_index end)
{
    ckj_builder *b = ckj_builder_of(__func__, (ckj_index[]){begin, end}, 2);
    if (!b || !open_region(b, (ckj_inst){.opcode = CKJ_I_FOR, .index = {NULL, begin, end}}))
        return &ckj_no_index;
    const unsigned depends = CKJ_ON_LOOP | ((begin->depends | end->depends) & CKJ_ON_LANE);
    return b->last->index[0] = ckj_symbol(b, ckj_format(b, "$i%d", b->symbol_count++), depends,
                                          begin->min, max64(begin->min, end->max - 1), 1);
}

void ckj_if(ckj_index condition)
{
    if (ckj_builder_of(__func__, &condition, 1) && ckj_check_condition(__func__, condition))
        open_region(condition->builder, (ckj_inst){.opcode = CKJ_I_IF, .index = {condition}});
}

void ckj_end(ckj_builder *b)
{
    if (!ckj_failed(b) && b->nesting == 0)
        ckj_refuse(b, "ckj_end: no loop or condition is open");
    if (ckj_failed(b))
        return;
    b->last = b->open[--b->nesting];
    b->cursor = &b->last->next;
}

void ckj_barrier(ckj_builder *b)
{
    ckj_append(b, (ckj_inst){.opcode = CKJ_I_BARRIER});
}

/* A note ends up in a comment of the LLVM IR, so it must stay one line. */
void ckj_note(ckj_builder *b, const char *text)
{
    if (ckj_failed(b) || !text)
        return;
    const size_t length = strnlen(text, 200);
    char *line = CKJ_NEW(b, char, length + 1);
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(isascii(text[i]) && isprint(text[i]) ? text[i] : '?');
    ckj_append(b, (ckj_inst){.opcode = CKJ_I_NOTE, .text = line});
}
