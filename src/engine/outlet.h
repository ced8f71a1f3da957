/*
 * Where rows and rejected records leave the engine: encoded, staged in the checkpoint if there is
 * one, and published to the sink. With a checkpoint, each commit goes:
 *
 *     outlet_begin, pushes, outlet_end (these once or more)
 *     outlet_stage, checkpoint_commit, outlet_publish
 *
 * Without one, rows go straight to the sink, and outlet_end flushes them.
 */
#ifndef WEIR_ENGINE_OUTLET_H
#define WEIR_ENGINE_OUTLET_H

#include "checkpoint/checkpoint.h"
#include "op/operator.h"

typedef struct Outlet Outlet;
typedef struct Status Status;

/* Checks the output flags against each other, without touching the sink. */
bool outlet_check(const Plan *plan, Error *error);

/* The paths that the outlet writes, which must never be read as input. */
void outlet_list_paths(const Query *query, Arena *arena, Strings *paths);

/*
 * Opens the sinks, refusing one that holds another query's rows, and publishes again whatever the
 * last commit staged and may not have published. `saved` is what outlet_stage last gave, or NULL.
 * It costs next to nothing when all was published.
 */
Outlet *outlet_open(const Query *query, Checkpoint *checkpoint, const json_t *saved, Log *log,
                    Error *error);
void outlet_close(Outlet *outlet);

/* Returns the operator that ends the pipeline. The outlet owns it. */
Operator *outlet_attach(Outlet *outlet, const Plan *plan, unsigned workers, Error *error);

void outlet_begin(Outlet *outlet, uint64_t batch);

/* Adds a line, given without its end, to --rejects. Calls come one at a time. */
void outlet_reject(Outlet *outlet, Text json_line);

/* A write has failed, so the batch may as well stop; outlet_end says why. Any thread may ask. */
bool outlet_failed(const Outlet *outlet);

/* Adds the batch's rows to *rows_out. */
bool outlet_end(Outlet *outlet, uint64_t *rows_out, Error *error);

/* Returns a new reference, for the checkpoint's document. */
json_t *outlet_stage(Outlet *outlet, Error *error);
bool outlet_publish(Outlet *outlet, Error *error);

/*
 * Redraws a live plan's screen; for any other it does nothing. Call it between batches: after each,
 * after SIGWINCH, and at the steady time that it returns, which is TIME_MAX for never.
 */
int64_t outlet_show(Outlet *outlet, const Status *status);

/* Ends a run that went well: an empty result gets its header, and a screen its whole last table. */
bool outlet_finish(Outlet *outlet, Error *error);

#endif
