/* The operations of ckj_device_ops on a GPU's kernels. */
#ifndef CKJ_DEVICE_GPU_KERNEL_H
#define CKJ_DEVICE_GPU_KERNEL_H

#include "lib/device/device.h"

ckj_status ckj_load_gpu_kernel(ckj_device *device, const ckj_signature *signature,
                               const void *image, size_t size, void **function, ckj_error *error);
void ckj_unload_gpu_kernel(ckj_device *device, void *function);
ckj_status ckj_launch_gpu_kernel(ckj_device *device, void *function, const ckj_signature *signature,
                                 const ckj_launch *bound, ckj_stream stream, ckj_error *error);
bool ckj_track_gpu_launch(ckj_device *device, void *function, ckj_stream stream);
bool ckj_is_gpu_kernel_running(ckj_device *device, void *function);
void ckj_drain_gpu(ckj_device *device);

#endif
