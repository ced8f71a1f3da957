/* The two ends of a batch, and its commit. */
#include "engine/run.h"

#define CONTINUOUS_COMMIT_INTERVAL SECOND

/* A live run warns of a field that no record has once it has seen this many, not only at its end.
 */
enum {
	ROWS_TO_JUDGE_FIELDS = 1000
};

StateSize run_state_size(const Run *run)
{
	StateSize total = {0};
	for (size_t i = 0; i < run->stateful_count; i++) {
		const Operator *op = run->stateful[i];
		if (!op->methods->measure)
			continue;
		StateSize size = op->methods->measure(op);
		total.rows += size.rows;
		total.bytes += size.bytes;
	}
	return total;
}

Status run_status(const Run *run)
{
	const Tally *total = &run->total;
	Status status = {
		.rows_in = total->rows_in,
		.rows_out = total->rows_out,
		.late = total->problems[PROBLEM_LATE],
		.bad = total->problems[PROBLEM_MALFORMED] + total->problems[PROBLEM_VALUE],
		.bytes_read = run->bytes_read,
		.watermark = run->watermark,
	};
	for (const Input *input = run->inputs; input < run->inputs + run->input_count; input++)
		for (size_t i = 0; !input->is_table && !input->options.follow && i < input->sources.count;
		     i++)
			status.bytes_expected += input->sources.items[i]->bytes_expected;
	return status;
}

bool run_has_only_bad_rows(const Run *run)
{
	return run->good_rows == 0 && run->total.problems[PROBLEM_MALFORMED] + run->unusable_rows > 0;
}

bool batch_begin(Run *run, Error *error)
{
	if (run->in_batch)
		return true;
	run->timing.started = clock_steady();
	if (!run->is_loaded && !state_load(run, error))
		return false;
	run->in_batch = true;
	run->before_batch = run->total;
	run->now = clock_now();
	for (unsigned worker = 0; worker < run->crew.size; worker++)
		run->crew.tasks[worker].evaluator.now = run->now;
	if (run->outlet)
		outlet_begin(run->outlet, run->batch);
	for (size_t i = 0; i < run->input_count; i++) {
		run->inputs[i].rows = 0;
		if (run->inputs[i].is_table && !lookup_file_refresh(&run->inputs[i], error))
			return false;
	}
	return true;
}

/* Each operator closes what it can into those after it, which have yet to see the new watermark. */
static bool advance_operators(Run *run, bool closing, Error *error)
{
	Tick tick = {run->watermark, closing, run->now};
	for (size_t i = 0; i < run->plan->stage_count && !run->failed; i++) {
		Operator *op = run->operators[i];
		if (op->stage->delay == UNSET)
			tick.watermark = TIME_MIN;
		int64_t watermark = tick.watermark;
		if (op->methods->advance && !op->methods->advance(op, &run->crew, &tick, error))
			return false;
		op->watermark = GREATER(op->watermark, watermark);
	}
	if (run->failed)
		*error = run->failure;
	return !run->failed;
}

bool batch_commit(Run *run, Error *error)
{
	if (!run->checkpoint || !run->is_uncommitted || run_has_only_bad_rows(run))
		return true;
	json_t *output = outlet_stage(run->outlet, error);
	if (!output)
		return false;
	state_save(run);
	json_t *document = document_make(run, output);
	json_decref(run->document);
	run->document = json_incref(document);
	run->is_uncommitted = false;
	run->committed_at = clock_steady();
	return checkpoint_commit(run->checkpoint, document, error) &&
	       outlet_publish(run->outlet, error);
}

int64_t batch_commit_due(const Run *run)
{
	if (!run->is_uncommitted || run_has_only_bad_rows(run))
		return TIME_MAX;
	bool continuous = run->query->trigger == TRIGGER_CONTINUOUS;
	return run->committed_at + (continuous ? CONTINUOUS_COMMIT_INTERVAL : 0);
}

/* Only --drain takes a stage beyond the query's watermark. */
static bool is_drained(const Run *run)
{
	for (size_t i = 0; i < run->stateful_count; i++)
		if (run->stateful[i]->watermark > run->watermark)
			return true;
	return false;
}

bool batch_end(Run *run, bool closing, Error *error)
{
	run->timing.read = clock_steady();
	if (run->observer && run->observer->reading_ended)
		run->observer->reading_ended(run->observer->context);
	if (run->total.problems[PROBLEM_LATE] > run->before_batch.problems[PROBLEM_LATE])
		run->late_after_drain |= is_drained(run);
	watermark_advance(run);
	if (!run_has_only_bad_rows(run) && !advance_operators(run, closing, error))
		return false;
	if (!outlet_end(run->outlet, &run->total.rows_out, error))
		return false;
	run->timing.closed = clock_steady();
	run->in_batch = false;
	run->is_uncommitted = run->checkpoint;
	run->batch++;

	if (run->before_batch.rows_in < ROWS_TO_JUDGE_FIELDS &&
	    run->total.rows_in >= ROWS_TO_JUDGE_FIELDS &&
	    (run->query->follow || input_is_live(run->inputs)))
		input_warn_unseen(run->inputs);
	if (batch_commit_due(run) <= run->timing.closed && !batch_commit(run, error))
		return false;
	run->timing.committed = clock_steady();
	if (run->plan->live) {
		Status status = run_status(run);
		outlet_show(run->outlet, &status);
	}
	return progress_write(run, error);
}
