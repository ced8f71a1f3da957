#include "op/crew.h"

void crew_init(Crew *crew, unsigned size, TaskEnd *end, void *context)
{
	*crew = (Crew){
		.pool = pool_create(size),
		.tasks = allocate_zeroed(size, sizeof(Task)),
		.size = size,
		.end = end,
		.context = context,
	};
	for (unsigned worker = 0; worker < size; worker++) {
		Task *task = &crew->tasks[worker];
		task->worker = worker;
		task->evaluator = (Evaluator){.arena = &task->arena, .problems = &task->problems};
	}
}

void crew_free(Crew *crew)
{
	pool_destroy(crew->pool);
	for (unsigned worker = 0; worker < crew->size; worker++) {
		Task *task = &crew->tasks[worker];
		evaluator_free(&task->evaluator);
		problems_free(&task->problems);
		arena_free(&task->arena);
	}
	free(crew->tasks);
}

uint32_t crew_start_run(Crew *crew)
{
	return ++crew->runs;
}

Task *crew_start_task(Crew *crew, unsigned worker, Ticket ticket)
{
	Task *task = &crew->tasks[worker];
	task->ticket = ticket;
	task->stream_name = NULL;
	return task;
}

void crew_end_task(Crew *crew, Task *task)
{
	crew->end(crew->context, task);
	problems_clear(&task->problems);
	arena_reset(&task->arena);
}

typedef struct Run {
	Crew *crew;
	uint32_t number;
	size_t count;
	_Atomic size_t next;
	CrewJob *job;
	void *context;
} Run;

/* A run always goes to its end: an operator could not tell which of its jobs were left out. */
static void work(void *context, unsigned worker)
{
	Run *run = context;
	for (size_t index; (index = run->next++) < run->count;) {
		Task *task = crew_start_task(run->crew, worker, (Ticket){run->number, (uint32_t)index});
		run->job(run->context, task, index);
		crew_end_task(run->crew, task);
	}
}

void crew_run(Crew *crew, size_t count, bool parallel, CrewJob *job, void *context)
{
	Run run = {crew, crew_start_run(crew), count, 0, job, context};
	if (parallel && count > 1)
		pool_run(crew->pool, work, &run);
	else
		work(&run, 0);
}
