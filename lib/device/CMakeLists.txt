target_sources(ckjit_objects PRIVATE cuda.c gpu.c gpu_kernel.c hip.c)
