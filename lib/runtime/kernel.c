/* A kernel's way from a recipe to the device: memory, then disk, then the compiler. */
#include "lib/runtime/kernel.h"
#include "ir/kernel.h"
#include "lib/cache/disk.h"
#include "lib/compiler/metadata.h"
#include "lib/runtime/exit_guard.h"
#include "passes/passes.h"

#include <ckjit/builder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_COMPILER "none" /* the host device takes LLVM IR as it is */

typedef struct {
    ckj_context *context;
    const ckj_recipe *recipe;
    ckj_builder *builder; /* already filled, or NULL if the recipe is to fill one */
} order;

static bool is_for_host(const ckj_context *context)
{
    return context->device_kind == CKJ_DEVICE_HOST;
}

static const char *maker(const ckj_context *context, size_t index)
{
    if (is_for_host(context))
        return index == 0 ? NO_COMPILER : NULL;
    return ckj_compilers_maker(context->compilers, index);
}

/* With the maker, which has a place of its own in an entry's name, this covers all that shapes the
 * code. The compilers' options are among the library's sources. */
static ckj_key disk_key(const order *job)
{
    const char *target = job->context->target->name;
    const ckj_key key = ckj_key_extend(job->recipe->key, target, strlen(target));
    return ckj_key_extend(key, ckj_build_id, strlen(ckj_build_id));
}

static ckj_entry *find_own(const order *job)
{
    const ckj_context *context = job->context;
    ckj_entry *entry = NULL;
    for (size_t i = 0; !entry && maker(context, i); i++)
        entry = ckj_disk_find(context->disk, ckj_folder_find, disk_key(job), maker(context, i));
    return entry;
}

/* Where nothing can be compiled, the work of whichever compiler warmed the cache will do. */
static ckj_entry *find_foreign(const order *job)
{
    const ckj_context *context = job->context;
    ckj_entry *entry = NULL;
    for (size_t i = 0; !entry && ckj_compilers_allowed(context->compilers, i); i++)
        entry = ckj_disk_find(context->disk, ckj_folder_find_any, disk_key(job),
                              ckj_compilers_allowed(context->compilers, i));
    return entry;
}

static ckj_status lower(const order *job, ckj_lowered *lowered, ckj_phases *phases,
                        ckj_error *error)
{
    double mark = ckj_microseconds();
    ckj_builder *builder = job->builder;
    if (!builder) {
        builder = ckj_builder_create(job->context->target->name, job->recipe->name);
        job->recipe->build(builder, job->recipe->user);
    }
    phases->build = ckj_lap(&mark);
    ckj_status status = ckj_builder_status(builder, error);
    if (status == CKJ_OK)
        status = ckj_lower(builder, lowered, error);
    if (!job->builder)
        ckj_builder_destroy(builder);
    phases->lower = ckj_lap(&mark);
    return status;
}

static ckj_entry *create_entry(const order *job, const ckj_signature *signature,
                               const ckj_compiled *compiled)
{
    ckj_entry head = {.key = disk_key(job), .signature = *signature};
    snprintf(head.maker, sizeof head.maker, "%s", compiled->maker);
    snprintf(head.compiler, sizeof head.compiler, "%s", compiled->compiler);
    snprintf(head.target, sizeof head.target, "%s", job->context->target->name);
    snprintf(head.label, sizeof head.label, "%s", job->recipe->label);
    return ckj_entry_create(&head, compiled->output.data, compiled->output.size);
}

static ckj_status compile(const order *job, ckj_kernel *kernel, ckj_error *error)
{
    ckj_lowered lowered;
    CKJ_TRY(lower(job, &lowered, &kernel->phases, error));
    kernel->llvm_ir = lowered.text;
    kernel->item.bytes += lowered.size;

    const ckj_bytes text = {lowered.text, lowered.size};
    ckj_compiled compiled = {text, NO_COMPILER, .compiler = NO_COMPILER};
    if (!is_for_host(job->context))
        CKJ_TRY(ckj_compile(job->context->compilers, text, &lowered.signature, &compiled, error));
    kernel->phases.start = compiled.start;
    kernel->phases.codegen = compiled.codegen;
    kernel->phases.link = compiled.link;
    kernel->entry = create_entry(job, &lowered.signature, &compiled);
    if (compiled.output.data != text.data)
        free(compiled.output.data);
    return kernel->entry ? CKJ_OK : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}

/* A disk that cannot be written only slows things. */
static void store(ckj_context *context, ckj_kernel *kernel)
{
    double mark = ckj_microseconds();
    ckj_error error;
    if (ckj_disk_store(context->disk, kernel->entry, &error) != CKJ_OK) {
        context->failed_writes++;
        ckj_log(context, "%s", error.message);
    }
    kernel->phases.disk += ckj_lap(&mark);
}

static bool take_from_disk(const order *job, ckj_entry *(*find)(const order *), ckj_kernel *kernel)
{
    double mark = ckj_microseconds();
    kernel->entry = find(job);
    kernel->phases.disk += ckj_lap(&mark);
    if (!kernel->entry)
        return false;
    kernel->origin = CKJ_FROM_DISK;
    job->context->disk_hits++;
    ckj_log(job->context, "found in the disk cache (compiler: %s): %s", kernel->entry->compiler,
            job->recipe->label);
    return true;
}

static ckj_status obtain(const order *job, ckj_kernel *kernel, ckj_error *error)
{
    if (take_from_disk(job, maker(job->context, 0) ? find_own : find_foreign, kernel))
        return CKJ_OK;
    double mark = ckj_microseconds();
    const ckj_status status = compile(job, kernel, error);
    if (status != CKJ_OK)
        return status == CKJ_UNAVAILABLE && take_from_disk(job, find_foreign, kernel) ? CKJ_OK
                                                                                      : status;
    job->context->compiles++;
    ckj_log(job->context, "compiled in %.1f ms (compiler: %s): %s", ckj_lap(&mark) / 1e3,
            kernel->entry->compiler, job->recipe->label);
    store(job->context, kernel);
    return CKJ_OK;
}

static ckj_status load(ckj_kernel *kernel, ckj_error *error)
{
    ckj_device *device = kernel->context->device;
    if (!device)
        return CKJ_OK;
    double mark = ckj_microseconds();
    const ckj_bytes image = ckj_entry_image(kernel->entry);
    void *function;
    CKJ_TRY(ckj_begin_guarded_call(error));
    const ckj_status status = device->ops->load(device, &kernel->entry->signature, image.data,
                                                image.size, &function, error);
    /* A driver initialises more of itself at its first load. */
    if (!atomic_exchange(&kernel->context->has_loaded, true) && kernel->context->is_exit_guarded)
        ckj_register_exit_guard();
    ckj_end_guarded_call();
    CKJ_TRY(status);
    kernel->function = function;
    kernel->phases.load = ckj_lap(&mark);
    return CKJ_OK;
}

static void destroy(ckj_item *item)
{
    ckj_kernel *kernel = (ckj_kernel *)item;
    if (kernel->function && ckj_begin_guarded_call(NULL) == CKJ_OK) {
        kernel->context->device->ops->unload(kernel->context->device, kernel->function);
        ckj_end_guarded_call();
    }
    free(kernel->entry);
    free(kernel->llvm_ir);
    free(kernel);
}

static ckj_status make(void *user, ckj_item **item, ckj_error *error)
{
    const order *job = user;
    ckj_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    *kernel = (ckj_kernel){.item = {.destroy = destroy, .is_busy = ckj_is_kernel_busy},
                           .context = job->context};
    ckj_status status = obtain(job, kernel, error);
    if (status == CKJ_OK)
        status = load(kernel, error);
    if (status != CKJ_OK) {
        destroy(&kernel->item);
        return status;
    }
    kernel->item.bytes += sizeof *kernel + (2 * kernel->entry->size); /* the device has a copy */
    *item = &kernel->item;
    return CKJ_OK;
}

/* The tag keeps a kernel apart from any operation whose key was made from the same bytes. */
static ckj_status get(order job, ckj_kernel **kernel, ckj_error *error)
{
    static const char tag[] = "kernel";
    ckj_item *item;
    CKJ_TRY(ckj_get_cached_item(job.context, ckj_key_extend(job.recipe->key, tag, sizeof tag), make,
                                &job, &item, error));
    *kernel = (ckj_kernel *)item;
    return CKJ_OK;
}

typedef struct {
    ckj_context *context;
    const ckj_recipe *recipes;
    ckj_kernel **kernels;
} batch;

static ckj_status get_one_of(void *user, size_t index, ckj_error *error)
{
    const batch *all = user;
    return get((order){all->context, &all->recipes[index], NULL}, &all->kernels[index], error);
}

ckj_status ckj_kernels_get(ckj_context *context, const ckj_recipe *recipes, size_t count,
                           ckj_kernel **kernels, ckj_error *error)
{
    for (size_t i = 0; i < count; i++)
        kernels[i] = NULL;
    batch all = {context, recipes, kernels};
    const ckj_status status =
        ckj_parallel(count, ckj_compilers_jobs(context->compilers), get_one_of, &all, error);
    for (size_t i = 0; status != CKJ_OK && i < count; i++) {
        ckj_kernel_release(kernels[i]);
        kernels[i] = NULL;
    }
    return status;
}

ckj_status ckj_kernel_compile(ckj_context *context, ckj_builder *builder, ckj_kernel **kernel,
                              ckj_error *error)
{
    if (!context || !builder || !kernel)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    *kernel = NULL;
    const char *text = ckj_builder_print(builder);
    CKJ_TRY(ckj_builder_status(builder, error));
    if (builder->target != context->target)
        return ckj_fail(error, CKJ_INVALID, "the kernel is for %s, but the context is for %s",
                        builder->target->name, context->target->name);
    const ckj_recipe recipe = {ckj_key_of(text, strlen(text)), .label = builder->signature->name};
    return get((order){context, &recipe, builder}, kernel, error);
}

void ckj_kernel_release(ckj_kernel *kernel)
{
    if (kernel)
        ckj_item_release(&kernel->item);
}

const ckj_signature *ckj_kernel_signature(const ckj_kernel *kernel)
{
    return &kernel->entry->signature;
}

/* Text has no registers to spill. */
static int get_scratch_bytes(const ckj_kernel *kernel)
{
    const ckj_context *context = kernel->context;
    if (is_for_host(context) || context->target->family->isa != CKJ_ISA_AMDGPU)
        return 0;
    return ckj_metadata(ckj_entry_image(kernel->entry), CKJ_SCRATCH_KEY);
}

void ckj_kernel_inspect(const ckj_kernel *kernel, ckj_kernel_info *info)
{
    const ckj_entry *entry = kernel->entry;
    *info = (ckj_kernel_info){
        .name = entry->signature.name,
        .label = entry->label,
        .target = entry->target,
        .compiler = entry->compiler,
        .image = entry->image,
        .image_size = ckj_entry_image(entry).size,
        .llvm_ir = is_for_host(kernel->context) ? entry->image : kernel->llvm_ir,
        .threads = entry->signature.threads,
        .lds_bytes = entry->signature.lds_bytes,
        .scratch_bytes = get_scratch_bytes(kernel),
        .origin = kernel->item.reused ? CKJ_FROM_MEMORY : kernel->origin,
        .microseconds = kernel->phases,
    };
}

ckj_status ckj_kernel_disassemble(const ckj_kernel *kernel, char **text, ckj_error *error)
{
    if (!kernel || !text)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    *text = NULL;
    const ckj_context *context = kernel->context;
    if (is_for_host(context))
        return ckj_fail(error, CKJ_INVALID,
                        "a kernel on the host device has no assembly; use CKJ_DEVICE_NONE");
    if (context->target->family->isa == CKJ_ISA_AMDGPU)
        return ckj_disassemble(context->compilers, ckj_entry_image(kernel->entry), text, error);
    *text = strdup(kernel->entry->image);
    return *text ? CKJ_OK : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}
