/* Runs a query natively. */
#ifndef WEIR_ENGINE_ENGINE_H
#define WEIR_ENGINE_ENGINE_H

#include "plan/plan.h"

/* How a run is going. The counts are since it started. */
typedef struct Status {
	uint64_t rows_in, rows_out, late, bad;
	uint64_t bytes_read;
	uint64_t bytes_expected; /* 0 if unknown */
	int64_t watermark;       /* TIME_MIN while there is none */
} Status;

/* For the terminal. Any function may be NULL. Calls come one at a time. */
typedef struct Observer {
	void *context;
	void (*planned)(void *context, const Plan *plan);
	void (*chunk_read)(void *context, const Status *status);
	void (*reading_ended)(void *context); /* of a batch, before what it closes is written */
} Observer;

/* Runs to the end of the input, or until SIGINT or SIGTERM. */
bool engine_run(const Query *query, const Log *log, const Observer *observer, Error *error);

/* Plans a query against the fields that its files have. It reads no pipe and writes nothing. */
Plan *engine_plan(const Query *query, const Log *log, Error *error);

/* The fields that it is planned against: an entry per input, in the arena. */
Fields *engine_fields(const Query *query, const Log *log, Arena *arena, Error *error);

/* The reports of --describe and --inspect. */
bool engine_describe(const Query *query, const Log *log, Buffer *out, Error *error);
bool engine_inspect(const char *folder, Buffer *out, Error *error);

#endif
