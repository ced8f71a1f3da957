/* What the trigger and the limits put in a batch. */
#include "engine/run.h"

#define SILENCE (50 * MILLISECOND)
#define LONGEST_LIVE_BATCH SECOND
#define LONGEST_CONTINUOUS_BATCH (5 * MILLISECOND)
#define CHUNK_PATIENCE MILLISECOND
#define LOG_BATCH_BYTES (UINT64_C(256) << 20)

static void set_quota(Input *input)
{
	const Query *query = input->run->query;
	bool limited = query->trigger != TRIGGER_ONCE;
	bool cuts_log =
		limited && !query->batch_rows && !query->batch_files && input->query->watermark != UNSET;
	Quota *quota = &input->quota;
	quota->rows = limited && query->batch_rows ? query->batch_rows : UINT64_MAX;
	quota->files = limited && query->batch_files ? query->batch_files : UINT64_MAX;
	quota->bytes = cuts_log ? LOG_BATCH_BYTES : UINT64_MAX;
	quota->patience = query->trigger == TRIGGER_CONTINUOUS ? 0 : CHUNK_PATIENCE;
	input->flow = FLOW_OPEN;
}

/* Looks for news, and tells sources of messages how many the batch may have. */
static bool look(Input *input, Error *error)
{
	if (!input_look(input, error))
		return false;
	for (size_t i = 0; i < input->sources.count; i++) {
		Tap *tap = &input->taps[i];
		if (tap->flow == FLOW_OPEN && tap->source->methods->ration)
			tap->has_more = tap->source->methods->ration(tap->source, input->quota.rows);
	}
	return true;
}

/* Pipes and sockets learn of new connections, and of their own deadlines, only by looking. */
static bool look_at_live(Input *input, Error *error)
{
	for (size_t i = 0; i < input->sources.count && input->backlog.count == 0; i++) {
		Tap *tap = &input->taps[i];
		if (!tap->source->methods->stop || tap->flow == FLOW_ENDED)
			continue;
		if (!tap->source->methods->refresh(tap->source, error))
			return false;
		tap->flow = FLOW_OPEN;
	}
	return true;
}

/* Whether a replayable source has yet to deliver part of what it found: no timing cuts that. */
static bool owes_rows(const Input *input)
{
	for (size_t i = 0; input->flow == FLOW_WAITING && i < input->sources.count; i++)
		if (input->taps[i].flow == FLOW_WAITING && !input->taps[i].source->methods->stop)
			return true;
	return false;
}

typedef struct Pass {
	Flow flow; /* the least of the inputs' */
	bool any_cut, owed;
} Pass;

/* A join's right side goes first, so that pairs come in the order of the left. */
static bool read_inputs(Run *run, bool looks_again, int64_t deadline, Pass *pass, Error *error)
{
	*pass = (Pass){.flow = FLOW_ENDED};
	for (size_t i = run->input_count; i-- > 0;) {
		Input *input = &run->inputs[i];
		if (input->is_table)
			continue;
		input->quota.deadline = deadline;
		if (input->flow <= FLOW_WAITING &&
		    ((looks_again && !look_at_live(input, error)) || !input_pump(input, error)))
			return false;
		if (i > 0 && input->flow == FLOW_ENDED && !run->checkpoint)
			input->target->right_ended = true;
		pass->flow = LESSER(pass->flow, input->flow);
		pass->any_cut |= input->flow == FLOW_CUT;
		pass->owed |= owes_rows(input);
	}
	return true;
}

/* Until an interval is up, pipes and sockets are read as they speak, so that nothing backs up. */
static bool read_until(Run *run, int64_t due, Error *error)
{
	while (clock_steady() < due && !signals_stopping()) {
		Pass pass = {.flow = FLOW_CAUGHT_UP};
		if (run->plan->inputs[0].traits.is_live && !read_inputs(run, true, due, &pass, error))
			return false;
		if (pass.flow == FLOW_ENDED)
			break;
		if (pass.flow != FLOW_OPEN)
			run_wait(run, pass.flow == FLOW_WAITING ? WAIT_FOR_MORE : WAIT_FOR_TIME, due);
	}
	return true;
}

static bool read_available(Run *run, Error *error)
{
	const Query *query = run->query;
	bool at_once = query->trigger == TRIGGER_CONTINUOUS || query->trigger == TRIGGER_INTERVAL;
	int64_t longest =
		query->trigger == TRIGGER_DEFAULT ? LONGEST_LIVE_BATCH : LONGEST_CONTINUOUS_BATCH;
	int64_t deadline = clock_steady() + longest;
	for (bool again = false;; again = true) {
		/* Even with no deadline, live inputs take turns. */
		if (query_ignores_timing(query))
			deadline = clock_steady() + SILENCE;
		Pass pass;
		if (!read_inputs(run, again, deadline, &pass, error))
			return false;
		if (pass.flow > FLOW_WAITING || signals_stopping())
			return true;
		if (query_ignores_timing(query) || pass.owed) {
			if (pass.flow == FLOW_WAITING)
				run_wait(run, WAIT_FOR_MORE, TIME_MAX);
			continue;
		}
		int64_t now = clock_steady();
		if (!run->in_batch || at_once || pass.any_cut || now >= deadline)
			return true;
		if (pass.flow == FLOW_WAITING &&
		    !run_wait(run, WAIT_FOR_MORE, LESSER(now + SILENCE, deadline)))
			return true;
	}
}

bool batch_read(Run *run, int64_t due, Error *error)
{
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table)
			set_quota(&run->inputs[i]);
	if (!read_until(run, due, error))
		return false;
	for (size_t i = 0; i < run->input_count; i++) {
		Input *input = &run->inputs[i];
		if (input->is_table)
			continue;
		if (signals_stopping())
			input_stop(input);
		if (!look(input, error))
			return false;
		input->flow = FLOW_OPEN;
	}
	return read_available(run, error);
}
