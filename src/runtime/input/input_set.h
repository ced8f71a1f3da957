/* All the inputs of a run: the main one, and then each join's and lookup's. */
#ifndef WEIR_RUNTIME_INPUT_INPUT_SET_H
#define WEIR_RUNTIME_INPUT_INPUT_SET_H

#include "runtime/input/input.h"

/* Each input is then opened with input_open and inputs_open_sources. */
InputSet *inputs_create(const Query *query, const Plan *outline, const Log *log, WorkerPool *pool);
void inputs_destroy(InputSet *inputs);

/* `positions` is what a checkpoint has for the input, or NULL. */
bool inputs_open_sources(Input *input, const json_t *positions, Error *error);

/* Waits until each input has shown its fields, or will not. Returns inputs_fields, or NULL. */
const Fields *inputs_detect_fields(InputSet *inputs, Error *error);
const Fields *inputs_fields(InputSet *inputs);

void inputs_attach(InputSet *inputs, const Plan *plan, Pipeline *pipeline);

/* After the first poll: puts the much smaller side of a join first, if nothing else changes. */
void inputs_choose_order(InputSet *inputs);

/* Reads each lookup table that is new or has changed. `now` is the micro-batch's time. */
bool inputs_begin_batch(InputSet *inputs, int64_t now, Error *error);

/* The rest leave lookup tables out. */

/* That of the input which has got least far. */
InputStatus inputs_status(const InputSet *inputs);

/* Whether there is input that the last micro-batch left for the next. */
bool inputs_have_more(const InputSet *inputs);

/* Whether a backlog was cut only to save memory. */
bool inputs_are_catching_up(const InputSet *inputs);

/* Whether some position has changed since it was saved, even with no row read. */
bool inputs_have_moved(const InputSet *inputs);

/* Before a commit: fails if rows have been made of input that is damaged. */
bool inputs_verify(const InputSet *inputs, Error *error);

/* About how many bytes the run will read in all; 0 if that is unknown. */
uint64_t inputs_bytes_expected(const InputSet *inputs);

#endif
