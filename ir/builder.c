/* A builder's life: its arena, its first error, and the kernel's parameters and threads. */
#include "ir/kernel.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Address space; only the pages that are used take memory. */
enum { ARENA_BYTES = 512 << 20, USUAL_BYTES = 512 << 10 };

ckj_builder ckj_no_builder = {.error = {CKJ_NO_MEMORY, "out of memory for a kernel's builder"}};

static void run_out(ckj_builder *b, const char *what)
{
    if (!ckj_failed(b))
        ckj_set_error(&b->error, CKJ_NO_MEMORY, "out of memory for %s", what);
}

void *ckj_allocate(ckj_builder *b, size_t bytes)
{
    void *memory = (char *)b + b->used;
    b->used += (bytes + 15) & ~(size_t)15;
    if (b->used > ARENA_BYTES / 2)
        ckj_refuse(b, "the kernel's IR takes more than %d MiB", ARENA_BYTES >> 21);
    assert(b != &ckj_no_builder && b->used <= ARENA_BYTES);
    return memory;
}

void *ckj_keep(ckj_builder *b, const void *bytes, size_t size)
{
    void *kept = ckj_allocate(b, size);
    return size ? memcpy(kept, bytes, size) : kept;
}

const char *ckj_format(ckj_builder *b, const char *format, ...)
{
    if (ckj_failed(b))
        return "";
    char text[160];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return ckj_keep(b, text, strlen(text) + 1);
}

bool ckj_text_open(ckj_builder *b, ckj_text *text)
{
    *text = (ckj_text){0};
    text->out = ckj_failed(b) ? NULL : open_memstream(&text->bytes, &text->size);
    if (!text->out)
        run_out(b, "text");
    return text->out;
}

bool ckj_text_close(ckj_builder *b, ckj_text *text)
{
    const bool spoilt = ferror(text->out);
    if (fclose(text->out) != 0 || spoilt || !text->bytes || text->size > ARENA_BYTES / 4)
        run_out(b, "text");
    if (ckj_failed(b)) {
        free(text->bytes);
        *text = (ckj_text){0};
    }
    return !ckj_failed(b);
}

const char *ckj_text_keep(ckj_builder *b, ckj_text *text)
{
    if (!ckj_text_close(b, text))
        return "";
    const char *kept = ckj_keep(b, text->bytes, text->size + 1);
    free(text->bytes);
    return kept;
}

void ckj_refuse(ckj_builder *b, const char *format, ...)
{
    if (ckj_failed(b))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(b->error.message, sizeof b->error.message, format, args);
    va_end(args);
    b->error.status = CKJ_INVALID;
}

ckj_status ckj_builder_status(const ckj_builder *b, ckj_error *error)
{
    if (!b)
        return ckj_fail(error, CKJ_INVALID, "the builder is NULL");
    if (error && ckj_failed(b))
        *error = b->error;
    return b->error.status;
}

static bool is_identifier(const char *name, size_t size)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    const size_t length = name ? strspn(name, allowed) : 0;
    return length > 0 && length < size && !name[length] && !isdigit((unsigned char)*name);
}

static void check_identifier(ckj_builder *b, const char *name, size_t size)
{
    if (!is_identifier(name, size))
        ckj_refuse(b, "the name '%.80s' is not a C identifier of at most %zu characters",
                   name ? name : "", size - 1);
}

const char *ckj_get_size_symbol_name(ckj_builder *b, const char *name)
{
    static const char *const keywords[] = {"lane", "wave", "min", "max", "select"};
    bool is_keyword = false;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        is_keyword |= strcmp(name, keywords[i]) == 0;
    return ckj_format(b, "%s%s", name, is_keyword ? ".param" : "");
}

bool ckj_check_name(ckj_builder *b, const char *name)
{
    check_identifier(b, name, CKJ_MAX_NAME);
    if (ckj_failed(b))
        return false;
    bool taken = false;
    for (int i = 0; i < b->signature->param_count; i++)
        taken |= strcmp(b->signature->params[i].name, name) == 0;
    for (int i = 0; i < b->buffer_count; i++)
        taken |= strcmp(b->buffers[i]->name, name) == 0;
    if (taken)
        ckj_refuse(b, "the name '%s' is declared twice", name);
    return !taken;
}

ckj_builder *ckj_builder_create(const char *target, const char *name)
{
    ckj_builder *b = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (b == MAP_FAILED)
        return &ckj_no_builder;
    madvise(b, USUAL_BYTES, MADV_POPULATE_WRITE); /* one call is quicker than a fault a page */
    ckj_allocate(b, sizeof *b);
    b->signature = CKJ_NEW(b, ckj_signature, 1);
    b->buckets = CKJ_NEW(b, ckj_index, 1 << CKJ_BUCKET_BITS);
    b->cursor = &b->body;
    if (ckj_target_find(target, &b->target, &b->error) == CKJ_OK)
        check_identifier(b, name, sizeof b->signature->name);
    if (!ckj_failed(b) && strcmp(name, "_") == 0)
        ckj_refuse(b, "a kernel cannot be named '_', which is not an identifier in PTX");
    if (ckj_failed(b))
        return b;
    b->family = b->target->family;
    snprintf(b->signature->name, sizeof b->signature->name, "%s", name);
    b->lane = ckj_symbol(b, "lane", CKJ_ON_LANE, 0, b->family->wave_size - 1, 1);
    return b;
}

void ckj_builder_destroy(ckj_builder *b)
{
    if (b && b != &ckj_no_builder)
        munmap(b, ARENA_BYTES);
}

int ckj_declare(ckj_builder *b, const char *name, ckj_param param)
{
    if (!ckj_check_name(b, name))
        return 0;
    if (b->signature->param_count == CKJ_MAX_PARAMS)
        ckj_refuse(b, "%s: a kernel has at most %d parameters", name, CKJ_MAX_PARAMS);
    if (!is_pow2(param.multiple))
        ckj_refuse(b, "%s: its alignment or multiple must be a power of two", name);
    if (ckj_failed(b))
        return 0;
    snprintf(param.name, sizeof param.name, "%s", name);
    b->signature->params[b->signature->param_count] = param;
    return b->signature->param_count++;
}

ckj_index ckj_size(ckj_builder *b, const char *name, int64_t min, int64_t max, int64_t multiple)
{
    min = max64(min, 1 - CKJ_UNBOUNDED);
    max = min64(max, CKJ_UNBOUNDED - 1);
    const int slot = ckj_declare(
        b, name, (ckj_param){.kind = CKJ_PARAM_SIZE, .min = min, .max = max, .multiple = multiple});
    if (!ckj_failed(b) && (min > max || -(-min & -multiple) > max))
        ckj_refuse(b, "%s: its range holds no value", name);
    if (ckj_failed(b))
        return &ckj_no_index;
    ckj_index symbol = ckj_symbol(b, ckj_get_size_symbol_name(b, name), CKJ_ON_PARAM,
                                  -(-min & -multiple), max & -multiple, multiple);
    symbol->constant = slot;
    return symbol;
}

ckj_value ckj_scalar_param(ckj_builder *b, const char *name)
{
    const int slot = ckj_declare(b, name, (ckj_param){.kind = CKJ_PARAM_SCALAR, .multiple = 1});
    return ckj_append(
        b,
        (ckj_inst){.opcode = CKJ_I_PARAM, .result = ckj_new_value(b, CKJ_F64, 1), .number = slot});
}

int ckj_wave_size(const ckj_builder *b)
{
    return b && b->family ? b->family->wave_size : 1;
}

ckj_index ckj_threads(ckj_builder *b, int count)
{
    const int wave_size = ckj_wave_size(b);
    if (count < wave_size || count > CKJ_MAX_THREADS || count % wave_size)
        ckj_refuse(b, "ckj_threads: %d is not a multiple of the wave's %d lanes, up to %d", count,
                   wave_size, CKJ_MAX_THREADS);
    if (!ckj_failed(b) && b->wave && b->signature->threads != count)
        ckj_refuse(b, "ckj_threads: the workgroup has %d threads already", b->signature->threads);
    if (ckj_failed(b))
        return &ckj_no_index;
    if (!b->wave)
        b->wave = count == wave_size
                      ? ckj_const(b, 0)
                      : ckj_symbol(b, "wave", CKJ_ON_WAVE, 0, count / wave_size - 1, 1);
    b->signature->threads = count;
    return ckj_add(ckj_muli(b->wave, wave_size), b->lane);
}

ckj_index ckj_wave(ckj_builder *b)
{
    if (!ckj_failed(b) && !b->wave)
        ckj_refuse(b, "call ckj_threads first, to set the workgroup's size");
    return ckj_failed(b) ? &ckj_no_index : b->wave;
}

ckj_index ckj_lane(ckj_builder *b)
{
    return ckj_failed(b) ? &ckj_no_index : b->lane;
}

int64_t ckj_get_max_blocks(ckj_index count)
{
    return ckj_is_const(count) || count->max <= INT32_MAX ? count->max : CKJ_MAX_DYNAMIC_BLOCKS;
}

ckj_index ckj_blocks(ckj_builder *b, int axis, ckj_index count)
{
    static const char *const names[] = {"block.x", "block.y", "block.z"};
    if (ckj_failed(b) ||
        !ckj_require(b, axis >= 0 && axis <= 2 && !b->blocks[axis],
                     "ckj_blocks: axis %d is not 0, 1 or 2, or is set already", axis) ||
        !ckj_require(b, count && count->builder == b && ckj_is_of_params(count),
                     "ckj_blocks: the count may only depend on this kernel's parameters"))
        return &ckj_no_index;
    b->blocks[axis] = count;
    if (count->max <= 1)
        return b->block[axis] = ckj_const(b, 0);
    b->block[axis] = ckj_symbol(b, names[axis], CKJ_ON_BLOCK, 0, ckj_get_max_blocks(count) - 1, 1);
    b->block[axis]->constant = axis;
    return b->block[axis];
}

void ckj_name_descriptor(const char *name, ckj_descriptor d)
{
    ckj_builder *b = ckj_descriptor_builder(d);
    if (!ckj_failed(b))
        b->descriptors = ckj_keep(b, &(ckj_named_descriptor){b->descriptors, name, d},
                                  sizeof(ckj_named_descriptor));
}
