#include "lib/runtime/task_queue.h"
#include "lib/runtime/thread.h"

/* One lock serves all queues, since a task may be finished while its queue is being freed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

void ckj_init_task_queue(ckj_task_queue *queue, int max_thread_count)
{
    *queue = (ckj_task_queue){.max_thread_count = max_thread_count};
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->started);
}

/* Called with the lock held, and releases it while the task runs. */
static void run_task(ckj_task_queue *queue, ckj_task *task)
{
    TAILQ_REMOVE(&queue->waiting, task, link);
    TAILQ_INSERT_TAIL(&queue->started, task, link);
    task->state = CKJ_TASK_RUNNING;
    queue->running_count++;
    pthread_mutex_unlock(&lock);
    task->run(task);
    pthread_mutex_lock(&lock);
    queue->running_count--;
    task->state = CKJ_TASK_DONE;
    pthread_cond_broadcast(&changed);
}

static void *run_worker(void *argument)
{
    ckj_task_queue *queue = argument;
    pthread_mutex_lock(&lock);
    while (!TAILQ_EMPTY(&queue->waiting))
        run_task(queue, TAILQ_FIRST(&queue->waiting));
    queue->thread_count--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static ckj_status add_worker(ckj_task_queue *queue, ckj_error *error)
{
    pthread_t thread;
    CKJ_TRY(ckj_start_thread(&thread, run_worker, queue, error));
    pthread_detach(thread);
    queue->thread_count++;
    return CKJ_OK;
}

ckj_status ckj_submit_task(ckj_task_queue *queue, ckj_task *task, ckj_error *error)
{
    pthread_mutex_lock(&lock);
    const ckj_status status =
        queue->thread_count < queue->max_thread_count ? add_worker(queue, error) : CKJ_OK;
    const bool has_worker = queue->thread_count > 0;
    if (has_worker) {
        task->queue = queue;
        task->state = CKJ_TASK_WAITING;
        TAILQ_INSERT_TAIL(&queue->waiting, task, link);
    }
    pthread_mutex_unlock(&lock);
    return has_worker ? CKJ_OK : status;
}

bool ckj_is_task_done(const ckj_task *task)
{
    pthread_mutex_lock(&lock);
    const bool is_done = task->state == CKJ_TASK_DONE;
    pthread_mutex_unlock(&lock);
    return is_done;
}

void ckj_finish_task(ckj_task *task)
{
    pthread_mutex_lock(&lock);
    if (task->state == CKJ_TASK_WAITING)
        run_task(task->queue, task);
    while (task->state != CKJ_TASK_DONE)
        pthread_cond_wait(&changed, &lock);
    if (task->queue)
        TAILQ_REMOVE(&task->queue->started, task, link);
    pthread_mutex_unlock(&lock);
}

static void abandon_tasks(struct ckj_task_list *tasks)
{
    for (ckj_task *task = TAILQ_FIRST(tasks); task; task = TAILQ_NEXT(task, link)) {
        task->abandon(task);
        task->queue = NULL;
        task->state = CKJ_TASK_DONE;
    }
    TAILQ_INIT(tasks);
}

void ckj_close_task_queue(ckj_task_queue *queue)
{
    pthread_mutex_lock(&lock);
    abandon_tasks(&queue->waiting);
    while (queue->thread_count || queue->running_count)
        pthread_cond_wait(&changed, &lock);
    abandon_tasks(&queue->started);
    pthread_mutex_unlock(&lock);
}
