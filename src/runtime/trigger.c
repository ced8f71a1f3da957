/*
 * A micro-batch takes all that a poll found in files and topics, up to the limits on rows, files
 * and bytes. Pipes and sockets have no such end. By default they are read until they pause for
 * SILENCE, or for LONGEST_LIVE_BATCH at most; other triggers take just what has arrived.
 */
#include "runtime/trigger.h"

#include "runtime/input/driver.h"
#include "runtime/input/wait.h"
#include "runtime/interrupt.h"

#define SILENCE (50 * MILLISECOND)
#define LONGEST_LIVE_BATCH SECOND
#define LONGEST_CONTINUOUS_BATCH (5 * MILLISECOND)
#define CHUNK_PATIENCE MILLISECOND
#define LOG_BATCH_BYTES (UINT64_C(256) << 20)

static void set_limits(Input *input)
{
	const Query *query = input->context->query;
	bool limited = query->trigger != TRIGGER_ONCE;
	/* A long log is read in parts, so that the watermark moves and closed windows are freed. */
	bool cuts_log =
		limited && !query->batch_rows && !query->batch_files && input->query->watermark != UNSET;
	BatchLimits *limits = &input->limits;
	limits->rows = limited && query->batch_rows ? query->batch_rows : UINT64_MAX;
	limits->files = limited && query->batch_files ? query->batch_files : UINT64_MAX;
	limits->bytes = cuts_log ? LOG_BATCH_BYTES : UINT64_MAX;
	limits->patience = query->trigger == TRIGGER_CONTINUOUS ? 0 : CHUNK_PATIENCE;
	input->status = INPUT_OPEN;
}

static bool wait_for(InputSet *inputs, MicroBatch *batch, WaitFor what, int64_t until)
{
	return inputs_wait(inputs, what, until, micro_batch_redraw(batch));
}

/* A micro-batch begins with its first chunk, so a poll that finds nothing makes none. */
static bool scan(Input *input, MicroBatch *batch, Error *error)
{
	if (!micro_batch_is_open(batch) && driver_find_work(input->driver) &&
	    !micro_batch_begin(batch, error))
		return false;
	return driver_run(input->driver, error);
}

typedef struct ReadResult {
	InputStatus status; /* the least of the inputs' */
	bool any_cut;       /* a limit on rows or files ended some input's share */
	bool owed;          /* some input still waits for rows that a poll found */
} ReadResult;

static bool read_inputs(InputSet *inputs, MicroBatch *batch, bool polls_again, int64_t deadline,
                        ReadResult *result, Error *error)
{
	*result = (ReadResult){.status = INPUT_ENDED};
	for (size_t turn = 0; turn < inputs->count; turn++) {
		size_t i = inputs->order[turn];
		Input *input = &inputs->items[i];
		if (input->is_table)
			continue;
		input->limits.deadline = deadline;
		/* Pipes and sockets are polled again, as only that finds new connections and timeouts. */
		if (input->status <= INPUT_WAITING &&
		    ((polls_again && !input_poll(input, POLL_LIVE, error)) || !scan(input, batch, error)))
			return false;
		if (input->status == INPUT_ENDED && !inputs->context.durable)
			pipeline_end_input(inputs->context.pipeline, i);
		result->status = LESSER(result->status, input->status);
		result->any_cut |= input->status == INPUT_CUT;
		result->owed |= input->status == INPUT_WAITING && input_state(input).owes_rows;
	}
	return true;
}

/* Until an interval is up, pipes and sockets are read as data arrives, so that nothing backs up. */
static bool read_until(InputSet *inputs, MicroBatch *batch, int64_t due, Error *error)
{
	while (clock_steady() < due && !interrupt_is_stopping()) {
		ReadResult result = {.status = INPUT_CAUGHT_UP};
		if (inputs->context.plan->is_live && !read_inputs(inputs, batch, true, due, &result, error))
			return false;
		if (result.status == INPUT_ENDED)
			break;
		if (result.status != INPUT_OPEN)
			wait_for(inputs, batch, result.status == INPUT_WAITING ? WAIT_FOR_MORE : WAIT_FOR_TIME,
			         due);
	}
	return true;
}

static bool read_available(InputSet *inputs, MicroBatch *batch, Error *error)
{
	const Query *query = inputs->context.query;
	bool at_once = query->trigger == TRIGGER_CONTINUOUS || query->trigger == TRIGGER_INTERVAL;
	int64_t longest =
		query->trigger == TRIGGER_DEFAULT ? LONGEST_LIVE_BATCH : LONGEST_CONTINUOUS_BATCH;
	int64_t deadline = clock_steady() + longest;
	for (bool again = false;; again = true) {
		/* Even with no deadline, live inputs take turns. */
		if (query_ignores_timing(query))
			deadline = clock_steady() + SILENCE;
		ReadResult result;
		if (!read_inputs(inputs, batch, again, deadline, &result, error))
			return false;
		if (result.status > INPUT_WAITING || interrupt_is_stopping())
			return true;
		if (query_ignores_timing(query) || result.owed) {
			if (result.status == INPUT_WAITING)
				wait_for(inputs, batch, WAIT_FOR_MORE, TIME_MAX);
			continue;
		}
		int64_t now = clock_steady();
		if (!micro_batch_is_open(batch) || at_once || result.any_cut || now >= deadline)
			return true;
		if (result.status == INPUT_WAITING &&
		    !wait_for(inputs, batch, WAIT_FOR_MORE, LESSER(now + SILENCE, deadline)))
			return true;
	}
}

bool trigger_read(InputSet *inputs, MicroBatch *batch, int64_t due, Error *error)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (!inputs->items[i].is_table)
			set_limits(&inputs->items[i]);
	if (!read_until(inputs, batch, due, error))
		return false;
	for (size_t i = 0; i < inputs->count; i++) {
		Input *input = &inputs->items[i];
		if (input->is_table)
			continue;
		if (interrupt_is_stopping())
			input_stop(input);
		if (!input_poll(input, POLL_FOR_BATCH, error))
			return false;
		input->status = INPUT_OPEN;
	}
	if (micro_batch_number(batch) == 0 && !micro_batch_is_open(batch))
		inputs_choose_order(inputs);
	return read_available(inputs, batch, error);
}
