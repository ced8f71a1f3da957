/* Each call of thread_pool_run is a round, which a thread joins at most once. */
#include "util/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/fibers.h"
#include "util/memory.h"

struct ThreadPool {
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	pthread_t *threads;
	Fibers *callers; /* of the thread that calls thread_pool_run */
	unsigned size, depth, started, numbered, busy;
	uint64_t round;
	ThreadJob *job; /* NULL once the round takes no more workers */
	void *context;
	bool closing;
};

typedef struct ThreadCall {
	ThreadJob *job;
	void *context;
	unsigned first_worker;
} ThreadCall;

static void call_job(void *context, unsigned fiber)
{
	const ThreadCall *call = context;
	call->job(call->context, call->first_worker + fiber);
}

static void *run_thread(void *argument)
{
	ThreadPool *pool = argument;
	Fibers *fibers = fibers_create(pool->depth);
	pthread_mutex_lock(&pool->lock);
	unsigned first_worker = ++pool->numbered * pool->depth;
	for (uint64_t last_round = 0; !pool->closing;) {
		if (!pool->job || last_round == pool->round) {
			pthread_cond_wait(&pool->posted, &pool->lock);
			continue;
		}
		last_round = pool->round;
		ThreadCall call = {pool->job, pool->context, first_worker};
		pool->busy++;
		pthread_mutex_unlock(&pool->lock);
		fibers_run(fibers, call_job, &call);
		pthread_mutex_lock(&pool->lock);
		if (--pool->busy == 0)
			pthread_cond_signal(&pool->finished);
	}
	pthread_mutex_unlock(&pool->lock);
	fibers_destroy(fibers);
	return NULL;
}

/*
 * The kernel often starts a thread on its creator's core, and is slow to move it to an idle one.
 * Forbidding that core for a moment moves it at once. If that fails, it only stays.
 */
static void move_off_own_core(pthread_t thread)
{
	cpu_set_t allowed;
	int own = sched_getcpu();
	if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		return;
	cpu_set_t others = allowed;
	CPU_CLR(own, &others);
	if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
		pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

/*
 * The new threads block the signals that the main thread handles. If one cannot be started, the
 * pool goes on with fewer.
 */
static void start_threads(ThreadPool *pool)
{
	sigset_t stops, before;
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &stops, &before);
	while (pool->started + 1 < pool->size &&
	       pthread_create(&pool->threads[pool->started], NULL, run_thread, pool) == 0)
		move_off_own_core(pool->threads[pool->started++]);
	pool->size = pool->started + 1;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

ThreadPool *thread_pool_create(unsigned size, unsigned depth)
{
	ThreadPool *pool = allocate(sizeof *pool);
	*pool = (ThreadPool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.posted = PTHREAD_COND_INITIALIZER,
		.finished = PTHREAD_COND_INITIALIZER,
		.threads = allocate_zeroed(size, sizeof(pthread_t)),
		.callers = fibers_create(depth),
		.size = size,
		.depth = depth,
	};
	return pool;
}

void thread_pool_run(ThreadPool *pool, ThreadJob *job, void *context)
{
	if (pool->started + 1 < pool->size)
		start_threads(pool);
	pthread_mutex_lock(&pool->lock);
	pool->job = job;
	pool->context = context;
	pool->round++;
	pthread_cond_broadcast(&pool->posted);
	pthread_mutex_unlock(&pool->lock);

	fibers_run(pool->callers, call_job, &(ThreadCall){job, context, 0});

	pthread_mutex_lock(&pool->lock);
	pool->job = NULL;
	while (pool->busy)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

void thread_pool_destroy(ThreadPool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->posted);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->started; i++)
		pthread_join(pool->threads[i], NULL);
	fibers_destroy(pool->callers);
	free(pool->threads);
	free(pool);
}
