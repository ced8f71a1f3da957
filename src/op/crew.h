/* The workers, and what each has while it carries a task. */
#ifndef WEIR_OP_CREW_H
#define WEIR_OP_CREW_H

#include "base/gate.h"
#include "base/pool.h"
#include "expr/expr.h"

typedef struct Task {
	unsigned worker;
	Ticket ticket;
	Arena arena; /* emptied after each task */
	Problems problems;
	Evaluator evaluator;
	const char *stream_name; /* of the chunk; NULL for rows made from state */
	uint64_t first_line;     /* of the chunk, from 1 */
	char apart[64];          /* keeps two workers off one cache line */
} Task;

/* Gets each task as it ends, to report its problems. */
typedef void TaskEnd(void *context, Task *task);

typedef struct Crew {
	Pool *pool;
	Task *tasks; /* one per worker */
	unsigned size;
	uint32_t runs;
	TaskEnd *end;
	void *context;
} Crew;

void crew_init(Crew *crew, unsigned size, TaskEnd *end, void *context);
void crew_free(Crew *crew);

/* The number of a new run, for its tickets. */
uint32_t crew_start_run(Crew *crew);

Task *crew_start_task(Crew *crew, unsigned worker, Ticket ticket);
void crew_end_task(Crew *crew, Task *task);

/* Runs a task for each index, with tickets in that order. Little work is not worth `parallel`. */
typedef void CrewJob(void *context, Task *task, size_t index);
void crew_run(Crew *crew, size_t count, bool parallel, CrewJob *job, void *context);

#endif
