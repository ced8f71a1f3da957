/*
 * Lets one thread be several workers, each with a stack of its own. When one has to wait for its
 * turn, the thread goes on with another. So a slow core no longer stalls the rest at every lock:
 * they start on later tasks, and those wait in place of the threads, as in a reorder buffer.
 *
 * Workers change places only inside these calls, so none may be made with a mutex held.
 */
#ifndef WEIR_UTIL_FIBERS_H
#define WEIR_UTIL_FIBERS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Fibers Fibers;
typedef void FiberJob(void *context, unsigned fiber);

/* False under a sanitizer, which would lose track of the stacks. */
bool fibers_are_usable(void);

Fibers *fibers_create(unsigned count);
void fibers_destroy(Fibers *fibers); /* it may be NULL */

/*
 * Calls the job as fiber 0, and as each further one once all before it wait. Returns when all the
 * calls have. With a count of one it is a plain call, which a job may make in its turn.
 */
void fibers_run(Fibers *fibers, FiberJob *job, void *context);

/* The rest do nothing, and give false, outside fibers_run. */

/* Says where the caller's work stands in line. A fiber waits only for work of a lower rank. */
void fiber_set_rank(uint64_t rank);

#define FIBER_IDLE UINT64_MAX /* the rank of one that has no work in line */

/* Runs the other fibers until they are idle, so that the caller holds none up if it takes long. */
void fiber_await_idle(void);

/* Runs the fibers of a lower rank than the caller's for as long as they have no need to wait. */
void fiber_give_way(void);

/*
 * For a caller that waits until *word is `value`: runs another fiber that can go on, or else a new
 * one, or else the lowest. False if the caller is the lowest itself, and so may sleep.
 */
bool fiber_wait(const _Atomic uint64_t *word, uint64_t value);

#endif
