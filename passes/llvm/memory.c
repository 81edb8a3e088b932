/* Loads, stores and atomics in LLVM IR. */
#include "passes/llvm/emit.h"

/* Metadata: three fixed nodes, then three for each buffer. */
#define ONE_NODE "!2"
enum { DOMAIN_NODE = 3, NODES_PER_BUFFER = 3 };

static int scope_node(const struct ckj_memory *lds)
{
    return DOMAIN_NODE + 1 + NODES_PER_BUFFER * lds->id;
}

static ll advance(emitter *e, ll pointer, ckj_index bytes, const char *type)
{
    if (!bytes || ckj_is(bytes, 0))
        return pointer;
    return ll_define(e, pointer.type, "getelementptr i8, $v, $v", pointer,
                     ll_index_as(e, bytes, type));
}

/* Each part is added in the outermost scope that can, and the immediate at the access, where LLVM
 * folds it into the instruction. */
ll ll_pointer(emitter *e, const ckj_access *access)
{
    const bool in_lds = access->buffer->space == CKJ_LDS;
    const char *type = in_lds ? "i32" : "i64";
    const void *memory = in_lds ? NULL : access->buffer->name;
    ll pointer = {"ptr addrspace(3)", LL_LDS_SYMBOL};
    if (!in_lds)
        pointer = (ll){"ptr addrspace(1)", ckj_format(e->builder, "%%%s", access->buffer->name)};

    const int level = e->level;
    const ckj_index parts[] = {access->base, access->offset, access->scalar};
    ckj_index added[COUNT_OF(parts)] = {0};
    e->level = 0;
    for (size_t i = 0; i < COUNT_OF(parts) && parts[i]; i++) {
        added[i] = parts[i];
        e->level = (int)max64(e->level, parts[i]->level);
        ll *known = ll_remember(e, memory, added[0], added[1], added[2]);
        pointer = *known = known->name ? *known : advance(e, pointer, parts[i], type);
    }
    e->level = level;
    return advance(e, pointer, ckj_const(e->builder, access->immediate), type);
}

/* Without scopes, LLVM makes every read of LDS wait for all pending copies. */
const char *ll_remarks(emitter *e, const ckj_inst *inst)
{
    const ckj_access *lds = ckj_lds_access((ckj_inst *)inst);
    const char *scopes = "";
    if (lds && e->has_copies)
        scopes = ckj_format(e->builder, ", !alias.scope !%d, !noalias !%d",
                            scope_node(lds->buffer) + 1, scope_node(lds->buffer) + 2);
    return ckj_format(e->builder, "%s ; %s %s", scopes, ckj_opcode_names[inst->opcode],
                      (lds ? lds : &inst->access)->buffer->name);
}

static bool lie_apart(const struct ckj_memory *x, const struct ckj_memory *y)
{
    return y->space == CKJ_LDS &&
           (x->start + ckj_lds_bytes(x) <= y->start || y->start + ckj_lds_bytes(y) <= x->start);
}

void ll_write_metadata(const emitter *e, FILE *out)
{
    const ckj_builder *b = e->builder;
    fputs(LL_EMPTY_NODE " = !{}\n" ONE_NODE " = !{i32 1}\n", out);
    if (e->has_copies)
        fprintf(out, "!%d = !{!\"lds\"}\n", DOMAIN_NODE);
    for (int i = 0; e->has_copies && i < b->buffer_count; i++) {
        const struct ckj_memory *lds = b->buffers[i];
        if (lds->space != CKJ_LDS)
            continue;
        const int node = scope_node(lds);
        fprintf(out, "!%d = !{!\"%s\", !%d}\n!%d = !{!%d}\n!%d = !{", node, lds->name, DOMAIN_NODE,
                node + 1, node, node + 2);
        for (int j = 0, listed = 0; j < b->buffer_count; j++)
            if (lie_apart(lds, b->buffers[j]))
                fprintf(out, "%s!%d", listed++ ? ", " : "", scope_node(b->buffers[j]));
        fputs("}\n", out);
    }
}

/* One for each element, or for each pair of 16-bit ones. LLVM makes a compare-and-swap loop of
 * those that the chip lacks. */
static void update_atomically(emitter *e, const ckj_inst *inst)
{
    ckj_value x = inst->operands[0];
    const ckj_cache_policy policy = inst->access.buffer->policy;
    const bool in_lds = inst->access.buffer->space == CKJ_LDS;
    const int width = (int)min64(x->count, ckj_type_bytes(x->type) == 2 ? 2 : 1),
              count = x->count / width;
    const int bytes = ckj_value_bytes(x) / count;
    const ckj_type unit = width == 2 ? CKJ_I32 : x->type;
    const char *type = x->type == CKJ_BF16 ? ll_bfloat_type(e, width) : ll_type(e, x->type, width);
    const ll all = ll_operand_as(e, x, unit);
    if (width == 2)
        e->min_llvm_version = (int)max64(e->min_llvm_version, CKJ_LLVM_WITH_VECTOR_ATOMICS);
    ckj_access access = inst->access;
    for (int i = 0; i < count; i++, access.immediate += bytes) {
        const ll operand = ll_cast(e, ll_element(e, all, unit, count, i), type);
        ll_define(e, type, "atomicrmw $s$s $v, $v$s monotonic, align $d$s$s",
                  ckj_is_float(x->type) ? "f" : "", inst->number == CKJ_ATOMIC_ADD ? "add" : "max",
                  ll_pointer(e, &access), operand,
                  policy == CKJ_CACHE_SYSTEM ? "" : e->isa->device_scope, bytes,
                  policy == CKJ_CACHE_SYSTEM || in_lds ? "" : e->isa->atomic_promises,
                  ll_remarks(e, inst));
    }
}

static ll through_pointer(emitter *e, const ckj_inst *inst, const char *type, ll stored)
{
    ckj_buffer buffer = inst->access.buffer;
    const ll pointer = ll_pointer(e, &inst->access);
    if (inst->shared)
        return e->isa->shared_read(e, inst, pointer);
    const int align = (int)min64(
        ckj_access_bytes(inst), buffer->space == CKJ_LDS ? 16 : e->builder->family->wide_alignment);
    const char *coherent = buffer->policy >= CKJ_CACHE_DEVICE ? "volatile " : "";
    const char *streams = buffer->policy == CKJ_CACHE_STREAM ? ", !nontemporal " ONE_NODE : "";
    if (inst->opcode == CKJ_I_LOAD)
        return ll_define(e, type, "load $s$s, $v, align $d$s$s", coherent, type, pointer, align,
                         streams, ll_remarks(e, inst));
    return ll_define(e, NULL, "store $s$v, $v, align $d$s$s", coherent, stored, pointer, align,
                     streams, ll_remarks(e, inst));
}

ll ll_access(emitter *e, const ckj_inst *inst)
{
    ll stored = {0};
    if (inst->opcode == CKJ_I_STORE && inst->number != CKJ_SET) {
        update_atomically(e, inst);
        return stored;
    }
    const int bytes = ckj_access_bytes(inst);
    const ckj_type unit = bytes == 1 ? CKJ_I8 : bytes == 2 ? CKJ_I16 : CKJ_I32;
    const int count = bytes / ckj_type_bytes(unit);
    if (inst->opcode == CKJ_I_STORE)
        stored = ll_operand_as(e, inst->operands[0], unit);
    if (inst->access.enabled)
        return e->isa->resource_access(e, inst, unit, count, stored);
    return through_pointer(e, inst, ll_type(e, unit, count), stored);
}
