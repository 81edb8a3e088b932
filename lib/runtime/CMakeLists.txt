target_sources(ckjit_objects PRIVATE
    cache.c context.c device.c exit_guard.c kernel.c launch.c locate.c overlap.c parallel.c
    task_queue.c thread.c)
