/* A kernel as text, in the form that docs/ir.md defines. It holds all that shapes the code, so it
 * also serves as the cache key of a user's kernel. */
#include "ir/kernel.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    ckj_index_printer indices;
    FILE *out;
    int *numbers; /* of the values, from 1, in the order of their first appearance */
    int named;
} printer;

static void print_index(printer *p, const char *before, ckj_index x)
{
    fputs(before, p->out);
    ckj_print_index(&p->indices, x);
}

static void print_value(printer *p, const char *before, ckj_value x)
{
    if (!p->numbers[x->id])
        p->numbers[x->id] = ++p->named;
    fprintf(p->out, "%s%%%d", before, p->numbers[x->id]);
}

static void print_access(printer *p, const ckj_access *access)
{
    fprintf(p->out, " %s[", access->buffer->name);
    if (access->base) {
        print_index(p, "base ", access->base);
        if (access->scalar)
            print_index(p, ", scalar ", access->scalar);
        print_index(p, ", offset ", access->offset);
        fprintf(p->out, ", immediate %" PRId64, access->immediate);
    } else {
        print_index(p, "", access->offset);
    }
    fputc(']', p->out);
    if (access->valid && !ckj_is(access->valid, 1))
        print_index(p, " if ", access->valid);
    if (access->enabled)
        print_index(p, " resource ", access->enabled);
    if (access->buffer->policy != CKJ_CACHE_DEFAULT)
        fprintf(p->out, " policy %s", ckj_policy_names[access->buffer->policy]);
}

static void print_range(printer *p, ckj_index symbol)
{
    fprintf(p->out, " in [%" PRId64 ", %" PRId64 "]", symbol->min, symbol->max);
}

static void print_loop(printer *p, const ckj_inst *inst)
{
    print_index(p, " ", inst->index[0]);
    print_index(p, " from ", inst->index[1]);
    print_index(p, " to ", inst->index[2]);
}

/* What stands between the opcode and the operands. */
static void print_details(printer *p, const ckj_builder *b, const ckj_inst *inst)
{
    switch (inst->opcode) {
    case CKJ_I_CONST:
        fprintf(p->out, " 0x%" PRIx64, (uint64_t)inst->number);
        break;
    case CKJ_I_PARAM:
        fprintf(p->out, " %s", b->signature->params[inst->number].name);
        break;
    case CKJ_I_VALUE_OF:
    case CKJ_I_IF:
        print_index(p, " ", inst->index[0]);
        break;
    case CKJ_I_INDEX_OF:
        print_index(p, " ", inst->index[0]);
        print_range(p, inst->index[0]);
        fputs(inst->index[0]->depends & CKJ_ON_LANE ? "" : " uniform", p->out);
        break;
    case CKJ_I_OP:
        fprintf(p->out, " %s", ckj_ops[inst->number].name);
        break;
    case CKJ_I_PICK:
        for (int i = 0; i < ckj_value_count(inst->result); i++)
            fprintf(p->out, "%s%d", i ? " " : " [", inst->positions[i]);
        fputc(']', p->out);
        break;
    case CKJ_I_MULTIPLY:
        fprintf(p->out, " %s %s %s", inst->mma->intrinsic, ckj_types[inst->mma->a_type].name,
                ckj_types[inst->mma->b_type].name);
        break;
    case CKJ_I_LOAD:
        print_access(p, &inst->access);
        if (inst->shared)
            fprintf(p->out, " shared %s", inst->shared->name);
        break;
    case CKJ_I_STORE:
        fprintf(p->out, " %s", ckj_update_names[inst->number]);
        print_access(p, &inst->access);
        fputc(',', p->out);
        break;
    case CKJ_I_COPY:
        fprintf(p->out, " %" PRId64, inst->number);
        print_access(p, &inst->access);
        fputs(" to", p->out);
        print_access(p, &inst->lds);
        break;
    case CKJ_I_AWAIT:
        fprintf(p->out, " %s", inst->lds.buffer->name);
        break;
    case CKJ_I_FOR:
        print_loop(p, inst);
        break;
    case CKJ_I_NOTE:
        fprintf(p->out, " %s", inst->text);
        break;
    case CKJ_I_GROUP:
    case CKJ_I_WAIT:
        fprintf(p->out, " %s %" PRId64, ckj_unit_names[inst->unit], inst->number);
        break;
    case CKJ_I_PRIORITY:
        fprintf(p->out, " %" PRId64, inst->number);
        break;
    default:
        break;
    }
}

static void print_region(printer *p, const ckj_builder *b, ckj_inst *inst, int indent, bool timed)
{
    static const char *const timings[] = {"", " pinned", " groups"};
    for (; inst; inst = inst->next) {
        ckj_index *slot;
        for (int i = 0; (slot = ckj_index_slot(inst, i)); i++)
            if (*slot)
                ckj_print_lets(&p->indices, *slot, indent);
        fprintf(p->out, "%*s", indent, "");
        if (timed)
            fprintf(p->out, "@%d ", inst->time);
        if (inst->result) {
            print_value(p, "", inst->result);
            fprintf(p->out, ":%sx%d = ", ckj_types[inst->result->type].name, inst->result->count);
        }
        fputs(ckj_opcode_names[inst->opcode], p->out);
        print_details(p, b, inst);
        for (int i = 0; i < inst->operand_count; i++)
            print_value(p, i ? ", " : " ", inst->operands[i]);
        if (inst->opcode == CKJ_I_FOR || inst->opcode == CKJ_I_IF) {
            fprintf(p->out, "%s {\n", timings[inst->number]);
            print_region(p, b, inst->body, indent + 2, inst->number != CKJ_UNTIMED);
            fprintf(p->out, "%*s}", indent, "");
        }
        fputc('\n', p->out);
    }
}

static void print_param(printer *p, const ckj_builder *b, const ckj_param *param)
{
    if (param->kind == CKJ_PARAM_SCALAR)
        fprintf(p->out, "scalar %s\n", param->name);
    if (param->kind == CKJ_PARAM_SIZE)
        fprintf(p->out, "size %s in [%" PRId64 ", %" PRId64 "] multiple %" PRId64 "\n", param->name,
                param->min, param->max, param->multiple);
    for (int i = 0; i < b->buffer_count; i++)
        if (strcmp(b->buffers[i]->name, param->name) == 0)
            fprintf(p->out, "global %s %s align %d\n", param->name,
                    ckj_types[b->buffers[i]->type].name, b->buffers[i]->align);
}

static void print_lds(printer *p, const struct ckj_memory *lds)
{
    fprintf(p->out, "lds %s %s %" PRId64 "%s%s", lds->name, ckj_types[lds->type].name, lds->count,
            lds->staged ? " staged" : "", lds->wants_swizzle ? " swizzle" : "");
    for (const ckj_swizzle *s = lds->swizzle; s < lds->swizzle + CKJ_SWIZZLE_TERMS && s->bits; s++)
        fprintf(p->out, " xor %d %d %d", s->from, s->to, s->bits);
    if (lds->start >= 0)
        fprintf(p->out, " at %" PRId64, lds->start);
    fputc('\n', p->out);
}

const char *ckj_builder_print(ckj_builder *b)
{
    ckj_text text;
    if (!ckj_text_open(b, &text))
        return "";
    printer p = {{text.out, ckj_new_visit(b), 0}, text.out, CKJ_NEW(b, int, b->value_count), 0};
    fprintf(p.out, "kernel %s target %s threads %d passes %d%s\n", b->signature->name,
            b->target->name, b->signature->threads, b->passes_run,
            b->sums_apart ? " sums_apart" : "");
    for (int i = 0; i < b->signature->param_count; i++)
        print_param(&p, b, &b->signature->params[i]);
    for (int axis = 0; axis < 3; axis++) {
        if (!b->blocks[axis])
            continue;
        ckj_print_lets(&p.indices, b->blocks[axis], 0);
        fprintf(p.out, "blocks %c", 'x' + axis);
        print_index(&p, " ", b->blocks[axis]);
        fputc('\n', p.out);
    }
    for (int i = 0; i < b->buffer_count; i++)
        if (b->buffers[i]->space == CKJ_LDS)
            print_lds(&p, b->buffers[i]);
    fputc('\n', p.out);
    print_region(&p, b, b->body, 0, false);
    return ckj_text_keep(b, &text);
}
