/* Background tasks on a bounded pool of threads. A thread starts with a task, and ends when the
 * queue is empty. A task may outlive its queue. Thread-safe. */
#ifndef CKJ_RUNTIME_TASK_QUEUE_H
#define CKJ_RUNTIME_TASK_QUEUE_H

#include "ir/base.h"

#include <sys/queue.h>

typedef struct ckj_task_queue ckj_task_queue;

/* The first member of a task. Its owner sets the two functions; the rest is the queue's. */
typedef struct ckj_task {
    void (*run)(struct ckj_task *task);

    /* Called if the queue closes before the task is finished, whether it has run or not. It must
     * not block. */
    void (*abandon)(struct ckj_task *task);

    ckj_task_queue *queue; /* NULL once it is abandoned */
    enum { CKJ_TASK_WAITING, CKJ_TASK_RUNNING, CKJ_TASK_DONE } state;
    TAILQ_ENTRY(ckj_task) link;
} ckj_task;

struct ckj_task_queue {
    int max_thread_count, thread_count, running_count;
    TAILQ_HEAD(ckj_task_list, ckj_task) waiting, started;
};

void ckj_init_task_queue(ckj_task_queue *queue, int max_thread_count);

/* Waits for the running tasks, and abandons all that are not finished. A zeroed queue is fine. */
void ckj_close_task_queue(ckj_task_queue *queue);

ckj_status ckj_submit_task(ckj_task_queue *queue, ckj_task *task, ckj_error *error);
bool ckj_is_task_done(const ckj_task *task);

/* Waits for the task, or runs it if no thread has started it. Its owner may then free it. */
void ckj_finish_task(ckj_task *task);

#endif
