/*
 * The workers, and the tasks that they run. Work is done in rounds. The tasks of a round are
 * numbered by their tickets, run in parallel, and end one at a time in ticket order.
 */
#ifndef WEIR_EXEC_WORKER_POOL_H
#define WEIR_EXEC_WORKER_POOL_H

#include "expr/expr.h"
#include "util/ordered_lock.h"
#include "util/thread_pool.h"

typedef struct WorkerPool WorkerPool;

/* Splits are numbered within each input, in the order in which one run would read them whole. */
typedef struct SplitNumber {
	uint32_t input, number;
} SplitNumber;

typedef bool ChoreJob(void *context, Error *error);

typedef struct Task {
	WorkerPool *pool;
	unsigned worker;
	Ticket ticket;
	Arena arena; /* emptied after each task */
	RowErrors errors;
	Evaluator evaluator;
	const struct Input *input; /* that its rows were read from; NULL for rows made from state */
	/* Says where one of its rows was read; NULL for rows made from state. */
	RowLocation (*locate)(const struct Task *task, const Origin *origin);
	const RowLocation *locations; /* for `locate`, if its rows have waited on disk */
	SplitNumber split;            /* zero for rows made from state */
	uint64_t rows_read;           /* how many of those count as input */
	bool is_past_limit;           /* on each of its paths, earlier tasks had filled a --limit */
	const struct OperatorEdge *first_edges; /* where those paths start */
	size_t first_edge_count;
	/* The results that an operator closed or updated, if the task starts from those. */
	const RecordBatch *groups;
	const Text *sort_keys; /* in a portion: for each row that it has yet to send of those results */
	const uint64_t *row_numbers; /* in a portion: each pushed row's place among the deferred ones */
	struct Chore *chores;

	OrderedLock *_Atomic awaited; /* the lock that it last asked for */
	bool stopped;                 /* it failed or was cancelled, and may have left locks behind */
	Error failure;                /* being large and cold, it keeps workers off one cache line */
} Task;

/* Gets each task as it ends, one at a time and in order, to report its row errors. */
typedef void TaskEnd(void *context, Task *task);

struct WorkerPool {
	ThreadPool *threads;
	Task *tasks;   /* one per worker */
	unsigned size; /* in workers, of which a thread may be more than one */
	unsigned thread_count;
	uint32_t rounds;
	TaskEnd *end;
	void *context;
	_Atomic bool cancelled; /* a task that stopped has ended, so those after it should stop too */
	_Atomic bool failed;    /* the run has failed, so no new work should be started */
	Error failure;
	OrderedLock end_lock;
};

void worker_pool_init(WorkerPool *pool, unsigned threads, TaskEnd *end, void *context);
void worker_pool_free(WorkerPool *pool);

/* Any worker may call it. The first failure is the one that is kept. */
void worker_pool_fail(WorkerPool *pool, const Error *error);

/* Once the workers have stopped: false, with the failure, if there has been one. */
bool worker_pool_check(const WorkerPool *pool, Error *error);

/* Returns the number of a new round, for its tickets. */
uint32_t worker_pool_start_round(WorkerPool *pool);

Task *worker_pool_start_task(WorkerPool *pool, unsigned worker, Ticket ticket);
void worker_pool_end_task(WorkerPool *pool, Task *task);

/*
 * Puts off slow work until the task has ended, so that later tasks need not wait for it. It is done
 * before the round ends, even if the task fails. `context` may be in the task's arena.
 */
void task_add_chore(Task *task, ChoreJob *job, void *context);

/* Runs a round with a task for each index. Without `parallel`, this thread runs them all. */
typedef void WorkerJob(void *context, Task *task, size_t index);
void worker_pool_run_round(WorkerPool *pool, size_t count, bool parallel, WorkerJob *job,
                           void *context);

/* Waits for the task's turn at a lock, even if an earlier task failed and never released it. */
void task_acquire(Task *task, OrderedLock *lock);

/* Waits until every earlier task has ended. */
void task_await_earlier(Task *task);

/* The location has no name for a row that was made from state. */
static inline RowLocation task_locate(const Task *task, const Origin *origin)
{
	return origin->raw && task->locate ? task->locate(task, origin) : (RowLocation){0};
}

/* Whether an earlier task failed. Under a lock, this sees any that failed before releasing it. */
static inline bool task_is_cancelled(const Task *task)
{
	return task->pool->cancelled;
}

#endif
