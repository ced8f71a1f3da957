/* Threads that all run one function, then wait for the next. They start when first needed. */
#ifndef WEIR_BASE_POOL_H
#define WEIR_BASE_POOL_H

typedef struct Pool Pool;
typedef void PoolJob(void *context, unsigned worker);

Pool *pool_create(unsigned size);
void pool_destroy(Pool *pool);

/*
 * Runs the job as worker 0 and on whichever others wake before that ends, and returns when all
 * have. So a job takes work from a shared queue until none is left.
 */
void pool_run(Pool *pool, PoolJob *job, void *context);

#endif
