/*
 * A task that fails stops where it is, so the tasks after it could wait for ever for locks that it
 * holds or has not reached. Two things prevent that. When the failed task ends, it releases every
 * lock that another task is waiting for. And from then on the pool is cancelled: in place of any
 * lock, a task waits until all the tasks before it have ended, which orders them just as well.
 *
 * A waiter stores `awaited` and then reads `cancelled`, and the failed task does the reverse, so at
 * least one of them sees the other.
 */
#include "exec/worker_pool.h"

#include "util/budget.h"
#include "util/fibers.h"

enum {
	WORKERS_PER_THREAD = 2, /* more gain nothing, and their chunks no longer fit the cache */
	AMPLE_PER_THREAD = 128 << 20,
};

static Task *task_of(Evaluator *evaluator)
{
	return (Task *)((char *)evaluator - offsetof(Task, evaluator));
}

void task_await_earlier(Task *task)
{
	ordered_lock_acquire(&task->pool->end_lock, task->ticket);
}

static void await_turn(Evaluator *evaluator)
{
	task_await_earlier(task_of(evaluator));
}

/* The operator goes on to the end of its batch, but what it sends goes nowhere. */
static void stop(Evaluator *evaluator, const Error *failure)
{
	Task *task = task_of(evaluator);
	if (!task->stopped)
		task->failure = *failure;
	task->stopped = true;
}

static const TaskMethods task_methods = {await_turn, stop};

/* A second worker for each thread is worth its memory only where there is plenty. */
static unsigned choose_depth(unsigned threads)
{
	bool is_ample = budget_bytes() / threads >= AMPLE_PER_THREAD;
	return threads > 1 && is_ample && fibers_are_usable() ? WORKERS_PER_THREAD : 1;
}

void worker_pool_init(WorkerPool *pool, unsigned threads, TaskEnd *end, void *context)
{
	unsigned depth = choose_depth(threads), size = threads * depth;
	*pool = (WorkerPool){
		.threads = thread_pool_create(threads, depth),
		.thread_count = threads,
		.tasks = allocate_zeroed(size, sizeof(Task)),
		.size = size,
		.end = end,
		.context = context,
	};
	for (unsigned worker = 0; worker < size; worker++) {
		Task *task = &pool->tasks[worker];
		task->pool = pool;
		task->worker = worker;
		task->evaluator =
			(Evaluator){.arena = &task->arena, .errors = &task->errors, .task = &task_methods};
	}
}

void worker_pool_free(WorkerPool *pool)
{
	thread_pool_destroy(pool->threads);
	for (unsigned worker = 0; worker < pool->size; worker++) {
		Task *task = &pool->tasks[worker];
		evaluator_free(&task->evaluator);
		row_errors_free(&task->errors);
		arena_free(&task->arena);
	}
	free(pool->tasks);
}

void worker_pool_fail(WorkerPool *pool, const Error *error)
{
	if (!atomic_exchange(&pool->failed, true))
		pool->failure = *error;
}

bool worker_pool_check(const WorkerPool *pool, Error *error)
{
	if (pool->failed)
		*error = pool->failure;
	return !pool->failed;
}

uint32_t worker_pool_start_round(WorkerPool *pool)
{
	return ++pool->rounds;
}

/* A pool without may run inside a task of one with, and must leave that task's fiber alone. */
static bool has_fibers(const WorkerPool *pool)
{
	return pool->size > pool->thread_count;
}

static void take_place_in_line(const WorkerPool *pool, uint64_t rank)
{
	if (!has_fibers(pool))
		return;
	fiber_set_rank(rank);
	fiber_give_way();
}

Task *worker_pool_start_task(WorkerPool *pool, unsigned worker, Ticket ticket)
{
	Task *task = &pool->tasks[worker];
	take_place_in_line(pool, ticket_turn(ticket));
	task->ticket = ticket;
	task->input = NULL;
	task->locate = NULL;
	task->split = (SplitNumber){0};
	task->rows_read = 0;
	task->groups = NULL;
	task->is_past_limit = false;
	task->first_edge_count = 0;
	task->stopped = false;
	return task;
}

void task_acquire(Task *task, OrderedLock *lock)
{
	task->awaited = lock;
	ordered_lock_acquire(task_is_cancelled(task) ? &task->pool->end_lock : lock, task->ticket);
}

/* Tasks end in order, so the failure that is kept is the same for any number of threads. */
static void cancel_later_tasks(WorkerPool *pool, const Task *stopped)
{
	if (!pool->cancelled)
		worker_pool_fail(pool, &stopped->failure);
	pool->cancelled = true;
	for (unsigned worker = 0; worker < pool->size; worker++) {
		OrderedLock *lock = pool->tasks[worker].awaited;
		if (lock)
			ordered_lock_abandon(lock, stopped->ticket);
	}
}

typedef struct Chore {
	struct Chore *next;
	ChoreJob *job;
	void *context;
	const char *stage;
} Chore;

void task_add_chore(Task *task, ChoreJob *job, void *context)
{
	Chore *chore = ARENA_NEW(&task->arena, Chore);
	*chore = (Chore){task->chores, job, context, memory_set_stage(NULL)};
	memory_set_stage(chore->stage);
	task->chores = chore;
}

static void do_chores(WorkerPool *pool, Task *task)
{
	if (has_fibers(pool))
		fiber_await_idle();
	for (; task->chores; task->chores = task->chores->next) {
		const char *stage = memory_set_stage(task->chores->stage);
		if (!task->chores->job(task->chores->context, &task->failure))
			worker_pool_fail(pool, &task->failure);
		memory_set_stage(stage);
	}
}

void worker_pool_end_task(WorkerPool *pool, Task *task)
{
	task->awaited = NULL;
	ordered_lock_acquire(&pool->end_lock, task->ticket);
	pool->end(pool->context, task);
	if (task->stopped)
		cancel_later_tasks(pool, task);
	ordered_lock_release(&pool->end_lock, task->ticket);
	if (task->chores)
		do_chores(pool, task);
	row_errors_clear(&task->errors);
	arena_reset(&task->arena);
	take_place_in_line(pool, FIBER_IDLE);
}

typedef struct Round {
	WorkerPool *pool;
	uint32_t number;
	size_t count;
	_Atomic size_t next;
	WorkerJob *job;
	void *context;
} Round;

/* Every job runs, even after a failure, as an operator could not tell which were left out. */
static void work(void *context, unsigned worker)
{
	Round *round = context;
	for (size_t index; (index = round->next++) < round->count;) {
		Task *task =
			worker_pool_start_task(round->pool, worker, (Ticket){round->number, (uint32_t)index});
		round->job(round->context, task, index);
		worker_pool_end_task(round->pool, task);
	}
}

void worker_pool_run_round(WorkerPool *pool, size_t count, bool parallel, WorkerJob *job,
                           void *context)
{
	Round round = {pool, worker_pool_start_round(pool), count, 0, job, context};
	if (parallel && count > 1)
		thread_pool_run(pool->threads, work, &round);
	else
		work(&round, 0);
}
