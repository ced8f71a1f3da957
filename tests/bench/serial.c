/*
 * Linked into a weir, with ld's --wrap, this measures how much of a run more threads cannot share.
 * That is the time outside the workers' rounds, and within them the time that the busiest lock is
 * held: tasks pass the other locks meanwhile. Run it with -j 1. It prints the share as it exits.
 */
#include <stdio.h>

#include "runtime/input/pacer.h"
#include "util/ordered_lock.h"
#include "util/thread_pool.h"

#define WRAP(name)                                                                                 \
	extern __typeof__(name) real_##name __asm__("__real_" #name);                                  \
	extern __typeof__(name) timed_##name __asm__("__wrap_" #name)

WRAP(ordered_lock_acquire);
WRAP(ordered_lock_release);
WRAP(pacer_take);
WRAP(thread_pool_run);

typedef struct Stopwatch {
	const void *owner;
	int64_t started, total; /* in nanoseconds */
} Stopwatch;

static Stopwatch whole, rounds, locks[1021];
static unsigned depth; /* of rounds within rounds */

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static Stopwatch *stopwatch_of(const void *lock)
{
	size_t at = (uintptr_t)lock % COUNT_OF(locks);
	for (size_t tries = 0; locks[at].owner && locks[at].owner != lock; tries++) {
		if (tries == COUNT_OF(locks))
			abort();
		at = (at + 1) % COUNT_OF(locks);
	}
	locks[at].owner = lock;
	return &locks[at];
}

/* A task may acquire a lock again, or release one that it had no need to acquire. */
static void start(Stopwatch *watch)
{
	watch->started = watch->started ? watch->started : now();
}

static void stop(Stopwatch *watch)
{
	watch->total += depth && watch->started ? now() - watch->started : 0;
	watch->started = 0;
}

void timed_ordered_lock_acquire(OrderedLock *lock, Ticket ticket)
{
	real_ordered_lock_acquire(lock, ticket);
	start(stopwatch_of(lock));
}

void timed_ordered_lock_release(OrderedLock *lock, Ticket ticket)
{
	stop(stopwatch_of(lock));
	real_ordered_lock_release(lock, ticket);
}

/* It is called with the scan's lock held. */
ScanTake timed_pacer_take(Pacer *pacer, unsigned worker, uint64_t *size, Error *error)
{
	start(stopwatch_of(pacer));
	ScanTake result = real_pacer_take(pacer, worker, size, error);
	stop(stopwatch_of(pacer));
	return result;
}

void timed_thread_pool_run(ThreadPool *pool, ThreadJob *job, void *context)
{
	if (depth++ == 0)
		start(&rounds);
	real_thread_pool_run(pool, job, context);
	if (depth == 1)
		stop(&rounds);
	depth--;
}

__attribute__((constructor)) static void begin(void)
{
	start(&whole);
}

__attribute__((destructor)) static void report(void)
{
	int64_t busiest = 0;
	for (size_t i = 0; i < COUNT_OF(locks); i++)
		busiest = GREATER(busiest, locks[i].total);
	double total = (double)(now() - whole.started);
	fprintf(stderr, "%f %f\n", 1 - (double)rounds.total / total, (double)busiest / total);
}
