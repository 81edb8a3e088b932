/* Launches kernels, and keeps each one loaded for as long as the GPU may run it.
 *
 * Waiting for the device before an unload would invalidate every stream capture in the process, so
 * each launch has to leave an event. That costs the GPU time. So the first kernels to be launched
 * stay resident instead, up to half of the memory cache, and only later ones are tracked. */
#include "lib/runtime/kernel.h"

static bool reserve_resident_bytes(ckj_context *context, int64_t bytes)
{
    int64_t budget = context->resident_budget;
    while (budget >= bytes)
        if (atomic_compare_exchange_weak(&context->resident_budget, &budget, budget - bytes))
            return true;
    return false;
}

static void choose_residency(ckj_kernel *kernel)
{
    ckj_context *context = kernel->context;
    const int64_t bytes = (int64_t)kernel->item.bytes;
    const bool is_reserved = reserve_resident_bytes(context, bytes);
    ckj_residency expected = CKJ_NEVER_LAUNCHED;
    const bool is_first = atomic_compare_exchange_strong(&kernel->residency, &expected,
                                                         is_reserved ? CKJ_RESIDENT : CKJ_TRACKED);
    if (is_reserved && !is_first)
        context->resident_budget += bytes;
    context->has_launched = true;
}

static void record_launch(ckj_kernel *kernel, ckj_stream stream)
{
    ckj_device *device = kernel->context->device;
    if (kernel->residency == CKJ_NEVER_LAUNCHED)
        choose_residency(kernel);
    if (kernel->residency == CKJ_TRACKED &&
        !device->ops->track_launch(device, kernel->function, stream))
        kernel->residency = CKJ_RESIDENT;
}

bool ckj_is_kernel_busy(ckj_item *item)
{
    const ckj_kernel *kernel = (ckj_kernel *)item;
    ckj_device *device = kernel->context->device;
    if (kernel->residency == CKJ_TRACKED)
        return device->ops->is_running(device, kernel->function);
    return kernel->residency == CKJ_RESIDENT;
}

ckj_status ckj_enqueue_kernel(const ckj_kernel *kernel, ckj_launch *launch, ckj_stream stream,
                              ckj_error *error)
{
    ckj_device *device = kernel->context->device;
    const ckj_signature *signature = &kernel->entry->signature;
    if (!device)
        return ckj_fail(error, CKJ_UNAVAILABLE, "the context has no device");
    if (!launch->grid[0] || !launch->grid[1] || !launch->grid[2])
        return CKJ_OK;
    ckj_status status;
    do
        status = device->ops->launch(device, kernel->function, signature, launch, stream, error);
    while (status == CKJ_OK && launch->is_split && ckj_advance_dispatch(signature, launch));
    if (kernel->residency != CKJ_RESIDENT && device->ops->track_launch)
        record_launch((ckj_kernel *)kernel, stream);
    return status;
}

ckj_status ckj_kernel_launch(const ckj_kernel *kernel, const ckj_arg *args, size_t count,
                             ckj_stream stream, ckj_error *error)
{
    if (!kernel || (count && !args))
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    const ckj_signature *signature = &kernel->entry->signature;
    if (count != (size_t)signature->param_count)
        return ckj_fail(error, CKJ_INVALID, "%s takes %d arguments, not %zu", signature->name,
                        signature->param_count, count);
    ckj_launch launch;
    CKJ_TRY(ckj_signature_bind(signature, args, &launch, error));
    return ckj_enqueue_kernel(kernel, &launch, stream, error);
}
