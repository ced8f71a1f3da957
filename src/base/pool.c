#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct Pool {
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	pthread_t *threads;
	unsigned size, started, named, busy;
	uint64_t round;
	PoolJob *job; /* NULL once the round takes no more workers */
	void *context;
	bool closing;
};

static void *serve(void *argument)
{
	Pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	unsigned worker = ++pool->named;
	for (uint64_t served = 0; !pool->closing;) {
		if (!pool->job || served == pool->round) {
			pthread_cond_wait(&pool->posted, &pool->lock);
			continue;
		}
		served = pool->round;
		PoolJob *job = pool->job;
		pool->busy++;
		pthread_mutex_unlock(&pool->lock);
		job(pool->context, worker);
		pthread_mutex_lock(&pool->lock);
		if (--pool->busy == 0)
			pthread_cond_signal(&pool->finished);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* A thread that cannot start only costs speed. */
static void start_threads(Pool *pool)
{
	sigset_t stops, before;
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &stops, &before);
	while (pool->started + 1 < pool->size &&
	       pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0)
		pool->started++;
	pool->size = pool->started + 1;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Pool *pool_create(unsigned size)
{
	Pool *pool = allocate(sizeof *pool);
	*pool = (Pool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.posted = PTHREAD_COND_INITIALIZER,
		.finished = PTHREAD_COND_INITIALIZER,
		.threads = allocate_zeroed(size, sizeof(pthread_t)),
		.size = size,
	};
	return pool;
}

void pool_run(Pool *pool, PoolJob *job, void *context)
{
	if (pool->started + 1 < pool->size)
		start_threads(pool);
	pthread_mutex_lock(&pool->lock);
	pool->job = job;
	pool->context = context;
	pool->round++;
	pthread_cond_broadcast(&pool->posted);
	pthread_mutex_unlock(&pool->lock);

	job(context, 0);

	pthread_mutex_lock(&pool->lock);
	pool->job = NULL;
	while (pool->busy)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

void pool_destroy(Pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->posted);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->started; i++)
		pthread_join(pool->threads[i], NULL);
	free(pool->threads);
	free(pool);
}
