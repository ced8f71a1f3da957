/* The state of a running query, which the files of the engine share. */
#ifndef WEIR_ENGINE_RUN_H
#define WEIR_ENGINE_RUN_H

#include <stdio.h>

#include "engine/engine.h"
#include "engine/input.h"
#include "engine/outlet.h"

typedef struct Tally {
	uint64_t rows_in, rows_out;
	uint64_t problems[PROBLEM_KINDS];
} Tally;

/* How long the steps of a batch took. */
typedef struct Timing {
	int64_t started, read, closed, committed;
} Timing;

struct Run {
	const Query *query;
	Log log;
	const Observer *observer;
	Arena arena;
	Strings own_paths;
	Checkpoint *checkpoint;
	json_t *document; /* as last committed; NULL if never */
	Outlet *outlet;   /* NULL when only describing */
	bool writes_to_pipe;
	FILE *progress;

	Input *inputs;
	size_t input_count;
	Plan *plan;
	Operator **operators; /* one per stage */
	Operator **stateful;  /* those whose state is saved */
	size_t stateful_count;
	Crew crew;

	uint64_t batch; /* the number of the next, or of the one under way */
	bool in_batch;
	bool is_loaded, needs_snapshot, is_uncommitted;
	int64_t committed_at; /* steady */
	int64_t now;          /* the batch's one reading of the clock */
	int64_t watermark;
	const Input *slowest; /* the input that holds the watermark back */
	Timing timing;

	/* Tasks end in turn, behind this gate, and only then touch what follows. */
	Gate reporting;
	const Input *reading; /* the input whose chunks are being carried, if any */
	Tally total, before_batch;
	_Atomic uint64_t good_rows;     /* ever read, by any run on this checkpoint */
	_Atomic uint64_t unusable_rows; /* whose event time could not be read */
	int64_t most_overdue;
	Error first_bad_row;   /* its report, for a run that finds no good one */
	bool late_after_drain; /* no delay would have kept such rows */
	_Atomic uint64_t bytes_read;
	uint64_t memory_limit;
	int64_t memory_checked_at;
	bool is_over_memory;
	_Atomic bool halted; /* --strict has met a bad row, or the sink has failed */
	_Atomic bool failed;
	Error failure;
};

/* setup.c */
void run_init(Run *run, const Query *query, const Log *log, const Plan *outline);
bool run_open_inputs(Run *run, const Plan *outline, bool only_files, Error *error);
bool run_meet_inputs(Run *run, Error *error);
Plan *run_plan(Run *run, Error *error);
void run_attach(Run *run, Operator *last);
void run_close(Run *run);

/* batch.c */
bool batch_begin(Run *run, Error *error);
bool batch_end(Run *run, bool closing, Error *error);
bool batch_commit(Run *run, Error *error);
int64_t batch_commit_due(const Run *run); /* steady; TIME_MAX if nothing waits */
StateSize run_state_size(const Run *run);
Status run_status(const Run *run);

/* True while all that the query has ever read was malformed. */
bool run_has_only_bad_rows(const Run *run);

/* read.c: reads what belongs to the next batch. It begins one only if there is input. */
bool batch_read(Run *run, int64_t due, Error *error);

/* wait.c */
void signals_catch(void);
bool signals_stopping(void);
bool output_is_pipe(const OutputQuery *output);
typedef enum WaitFor {
	WAIT_FOR_TIME,
	WAIT_FOR_MORE,  /* from the sources that this batch is waiting on */
	WAIT_FOR_NEWS,  /* from any source */
	WAIT_FOR_FIRST, /* from inputs whose fields are unknown */
} WaitFor;
/* Returns false if the steady time `until` came first. */
bool run_wait(Run *run, WaitFor what, int64_t until);
void input_wait(Input *input);

/* watermark.c */
void watermark_advance(Run *run);
int64_t watermark_idle_due(const Run *run); /* the clock time at which --idle moves it */

/* report.c */
void report_task(void *run, Task *task);
void report_totals(const Run *run);
void run_fail(Run *run, const Error *error); /* from any thread; the first failure is kept */

/* progress.c */
bool progress_open(Run *run, Error *error);
bool progress_write(Run *run, Error *error);

/* memory.c */
bool memory_check(Run *run, Error *error);
/* Words that failure. Operators can be measured only once the workers have stopped. */
void memory_explain(const Run *run, Error *error);

/* document.c: the engine's part of a checkpoint. */
void document_restore(Run *run);
json_t *document_make(Run *run, json_t *output);
const json_t *document_input(const Run *run, const Input *input);
int64_t document_time(const json_t *object, const char *key, int64_t otherwise);
uint64_t document_state_rows(const json_t *document);

/* state.c: the operators' part. */
bool state_check_fits(Run *run, Error *error);
bool state_load(Run *run, Error *error);
void state_save(Run *run);

#endif
