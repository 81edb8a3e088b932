/* The kernel's function, and its loops and conditions. This is where variables become SSA: a region
 * gets a phi for each value from outside that it assigns. */
#include "passes/llvm/emit.h"

#include <stdlib.h>

/* A value that a region assigns. */
typedef struct carried {
    struct carried *next;
    int id;
    ll before, at_head;
} carried;

static void write_region(emitter *e, const ckj_inst *inst);

static const char *new_name(emitter *e, const char *kind)
{
    return ckj_format(e->builder, "%s.%d", kind, ++e->names);
}

/* Takes the values out of the table as it lists them, so that each is listed once. */
static carried *list_carried(emitter *e, const ckj_inst *inst, carried *list)
{
    for (; inst; inst = inst->next) {
        list = list_carried(e, inst->body, list);
        ll *value = inst->result ? &e->values[inst->result->id] : NULL;
        if (value && value->name) {
            list = ckj_keep(e->builder, &(carried){list, inst->result->id, *value, *value},
                            sizeof *list);
            value->name = NULL;
        }
    }
    return list;
}

/* A value that is first assigned within a region ends with it. */
static void forget_assigned(emitter *e, const ckj_inst *inst)
{
    for (; inst; inst = inst->next)
        if (inst->result)
            e->values[inst->result->id].name = NULL;
}

typedef struct {
    const ckj_inst *inst;
    const char *head, *last, *after; /* labels */
    carried *carried;
    ll counter, next;
    bool repeats;
} region;

static void enter(emitter *e, region *r)
{
    r->carried = list_carried(e, r->inst->body, NULL);
    for (carried *c = r->carried; c; c = c->next) {
        if (r->repeats)
            c->at_head.name = new_name(e, "%carried");
        e->values[c->id] = c->at_head;
    }
    if (r->inst->opcode != CKJ_I_FOR)
        return;
    ckj_index begin = r->inst->index[1], end = r->inst->index[2];
    const char *type = ll_index_type(begin->min < INT32_MIN ? begin : end);
    r->counter = r->repeats ? (ll){type, new_name(e, "%trip")} : ll_index(e, begin);
    ll_bind(e, r->inst->index[0], r->counter);
}

static void close_body(emitter *e, region *r)
{
    r->last = e->scopes[e->level].label;
    if (!r->repeats) {
        ll_line(e, "  br label %$s", r->after);
        return;
    }
    r->next = ll_define(e, r->counter.type, "add $v, 1", r->counter);
    const ll end = ll_index_as(e, r->inst->index[2], r->counter.type);
    ll_line(e, "  br $v, label %$s, label %$s", ll_define(e, "i1", "icmp slt $v, $n", r->next, end),
            r->head, r->after);
}

static void write_phi(emitter *e, ll phi, ll before, ll within, const region *r)
{
    ll_line(e, "  $n = phi $s [$n, %$s], [$n, %$s]", phi, phi.type, before,
            e->scopes[e->level].label, within, r->last);
}

/* Writes the region into the one around it, once all that was hoisted from it is there. */
static void splice(emitter *e, const region *r, const char *body)
{
    ckj_index condition = ckj_entry_condition(r->inst);
    const ll first = r->repeats ? ll_index_as(e, r->inst->index[1], r->counter.type) : r->counter;
    if (ckj_is(condition, 1))
        ll_line(e, "  br label %$s\n$s:", r->head, r->head);
    else
        ll_line(e, "  br $v, label %$s, label %$s\n$s:", ll_condition(e, condition), r->head,
                r->after, r->head);
    if (r->repeats)
        write_phi(e, r->counter, first, r->next, r);
    for (const carried *c = r->carried; c && r->repeats; c = c->next)
        write_phi(e, c->at_head, c->before, e->values[c->id], r);
    ll_line(e, "$s$s:", body, r->after);

    for (carried *c = r->carried; c; c = c->next) {
        c->at_head = e->values[c->id];
        if (!ckj_is(condition, 1) && e->last_use[c->id] > e->position) {
            c->at_head.name = new_name(e, "%joined");
            write_phi(e, c->at_head, c->before, e->values[c->id], r);
        } else if (!ckj_is(condition, 1)) {
            c->at_head.name = "poison";
        }
    }
    forget_assigned(e, r->inst->body);
    for (const carried *c = r->carried; c; c = c->next)
        e->values[c->id] = c->at_head;
    e->scopes[e->level].label = r->after;
}

static void write_nested(emitter *e, const ckj_inst *inst)
{
    region r = {.inst = inst, .repeats = ckj_may_repeat(inst)};
    r.head = new_name(e, r.repeats ? "loop" : "then");
    r.after = new_name(e, "after");
    ll_scope *inner = &e->scopes[e->level + 1];
    if (!ckj_text_open(e->builder, &inner->text))
        return;
    inner->label = r.head;
    inner->start = e->position;
    e->level++;
    enter(e, &r);
    write_region(e, inst->body);
    close_body(e, &r);
    e->level--;
    if (ckj_text_close(e->builder, &inner->text))
        splice(e, &r, inner->text.bytes);
    free(inner->text.bytes);

    /* What follows a hot loop should keep no register waiting through it. */
    const bool more = inst->next && inst->next->body && inst->next->number != CKJ_UNTIMED;
    e->era += e->isa->lane_anew && e->level == 0 && inst->number != CKJ_UNTIMED && !more;
}

static void write_inst(emitter *e, const ckj_inst *inst)
{
    ckj_value result = inst->result;
    ll_anchor_operands(e, inst);
    if (inst->access.buffer && !inst->access.base) {
        ckj_refuse(e->builder, "%s needs the addresses pass", ckj_opcode_names[inst->opcode]);
    } else if (result) {
        e->values[result->id] =
            ll_cast(e, ll_compute(e, inst), ll_held_type(e, result->type, result->count));
        ll_note_product(e, inst);
    } else if (inst->opcode == CKJ_I_STORE) {
        ll_access(e, inst);
    } else if (inst->opcode == CKJ_I_COPY) {
        e->isa->copy(e, inst);
    } else if (inst->opcode == CKJ_I_INDEX_OF) {
        const ll value = e->values[inst->operands[0]->id];
        ll_bind(e, inst->index[0],
                inst->index[0]->depends & CKJ_ON_LANE ? value : e->isa->uniform(e, value));
    } else if (inst->opcode == CKJ_I_NOTE) {
        ll_line(e, "  ; $s", inst->text);
    } else if (inst->body) {
        write_nested(e, inst);
    } else {
        e->isa->steer(e, inst);
    }
}

static void write_region(emitter *e, const ckj_inst *inst)
{
    for (; inst && !ckj_failed(e->builder); inst = inst->next) {
        e->position++;
        write_inst(e, inst);
    }
}

/* What is used in a loop within a loop is needed to the end, as far as this cares to know. */
static void survey(ckj_builder *b, ckj_inst *inst, void *user)
{
    emitter *e = user;
    bool comes_round = false;
    for (int i = 0; i < b->nesting; i++)
        comes_round |= b->open[i]->opcode == CKJ_I_FOR;
    e->position++;
    for (int i = 0; i < inst->operand_count; i++) {
        int *last = &e->last_use[inst->operands[i]->id];
        *last = comes_round || *last == INT32_MAX ? INT32_MAX : e->position;
    }
    e->has_copies |= inst->opcode == CKJ_I_COPY;
    e->diverges |= inst->body && ckj_entry_condition(inst)->depends & CKJ_ON_LANE;
    b->signature->pinned |= inst->body && inst->number == CKJ_TIMED_PINNED;
}

static void write_lds(emitter *e, FILE *out)
{
    const ckj_builder *b = e->builder;
    int64_t bytes = 0;
    for (int i = 0; i < b->buffer_count; i++)
        if (b->buffers[i]->space == CKJ_LDS && b->buffers[i]->start >= 0)
            bytes = max64(bytes, b->buffers[i]->start + ckj_lds_bytes(b->buffers[i]));
    b->signature->lds_bytes = (int32_t)bytes;
    b->signature->launch_lds_bytes = e->isa->lds_comes_with_launch ? (int32_t)bytes : 0;
    if (b->signature->launch_lds_bytes)
        fprintf(out, LL_LDS_SYMBOL " = external addrspace(3) global [0 x i8], align %d\n\n",
                CKJ_LDS_LINE);
    else if (bytes)
        fprintf(out, LL_LDS_SYMBOL " = internal addrspace(3) global [%d x i8] undef, align %d\n\n",
                (int)bytes, CKJ_LDS_LINE);
}

static void write_module(emitter *e, FILE *out)
{
    static const char *const types[] = {[CKJ_PARAM_BUFFER] = "ptr addrspace(1)",
                                        [CKJ_PARAM_SIZE] = "i64",
                                        [CKJ_PARAM_SCALAR] = "double"};
    const ckj_signature *signature = e->builder->signature;
    fprintf(out, "target triple = \"%s\"\n\n", e->isa->triple);
    write_lds(e, out);
    fprintf(out, "define %s void @%s(", e->isa->convention, signature->name);
    for (int i = 0; i < signature->param_count; i++)
        fprintf(out, "%s%s %%%s", i ? ", " : "", types[signature->params[i].kind],
                signature->params[i].name);
    for (int i = 0; i < e->divisor_count; i++)
        fprintf(out, ", i64 %%multiplier.%d, i64 %%shift.%d", i, i);
    for (int axis = 0; axis < 3; axis++)
        if (ll_has_first_block(e, axis))
            fprintf(out, "%si64 %%first_block.%d",
                    signature->param_count || signature->first_block_args[axis] > 1 ? ", " : "",
                    axis);
    fprintf(out, ") #0 {\nentry.0:\n%s  ret void\n}\n\n%s\n", e->scopes[0].text.bytes,
            e->declarations.bytes);
    e->isa->attributes(e, out);
    ll_write_metadata(e, out);
}

void ckj_write_llvm(ckj_builder *b, FILE *out)
{
    emitter e = {.builder = b,
                 .isa = b->family->isa == CKJ_ISA_PTX ? &ll_ptx : &ll_amdgpu,
                 .scopes = {{.label = "entry.0"}},
                 .visit = ckj_new_visit(b),
                 .min_llvm_version = (int)max64(b->family->min_llvm_version, CKJ_MIN_LLVM_VERSION),
                 .values = CKJ_NEW(b, ll, b->value_count),
                 .last_use = CKJ_NEW(b, int, b->value_count)};
    ckj_each_inst(b, survey, &e);
    e.position = 0;
    if (e.diverges && e.isa->sinks_products)
        e.products = CKJ_NEW(b, ll_product, b->value_count);

    if (ckj_text_open(b, &e.declarations)) {
        if (ckj_text_open(b, &e.scopes[0].text)) {
            write_region(&e, b->body);
            ckj_text_close(b, &e.scopes[0].text);
        }
        ckj_text_close(b, &e.declarations);
    }
    ll_plan_launch(&e);
    b->signature->min_llvm_version = e.min_llvm_version;
    if (!ckj_failed(b))
        write_module(&e, out);
    free(e.scopes[0].text.bytes);
    free(e.declarations.bytes);
}
