/* Threads that all run one function, then wait for the next. They start when first needed. */
#ifndef WEIR_UTIL_THREAD_POOL_H
#define WEIR_UTIL_THREAD_POOL_H

typedef struct ThreadPool ThreadPool;
typedef void ThreadJob(void *context, unsigned worker);

/* Each thread is `depth` workers, which take turns as fibers (fibers.h). */
ThreadPool *thread_pool_create(unsigned size, unsigned depth);
void thread_pool_destroy(ThreadPool *pool);

/*
 * Calls the job on this thread, as worker 0, and on every other thread that wakes before that call
 * ends. Returns when all the calls have. Some workers may never join in, so a job should take work
 * from a shared queue until none is left.
 */
void thread_pool_run(ThreadPool *pool, ThreadJob *job, void *context);

#endif
