#include "runtime/micro_batch.h"

#include <assert.h>

#define CONTINUOUS_COMMIT_INTERVAL SECOND

/* A run that may never end warns of a field that no record has had, once it has read this many. */
enum {
	ROWS_TO_JUDGE_FIELDS = 1000
};

struct MicroBatch {
	BatchServices with;
	uint64_t number;
	bool is_open;
	bool is_uncommitted;  /* something has happened since the last commit */
	int64_t time;         /* its one reading of the clock */
	int64_t committed_at; /* steady */
	BatchTiming timing;
};

MicroBatch *micro_batch_create(BatchServices services)
{
	MicroBatch *self = allocate(sizeof *self);
	*self = (MicroBatch){.with = services, .number = recovery_next_batch(services.recovery)};
	return self;
}

void micro_batch_destroy(MicroBatch *self)
{
	free(self);
}

bool micro_batch_is_open(const MicroBatch *self)
{
	return self->is_open;
}

uint64_t micro_batch_number(const MicroBatch *self)
{
	return self->number;
}

int64_t micro_batch_time(const MicroBatch *self)
{
	return self->time;
}

bool micro_batch_has_only_bad_rows(const MicroBatch *self)
{
	const ScanContext *read = &self->with.inputs->context;
	uint64_t malformed = reporter_totals(self->with.reporter)->errors[ROW_ERROR_MALFORMED];
	return read->good_rows == 0 && malformed + read->unusable_rows > 0;
}

Status micro_batch_status(const MicroBatch *self)
{
	const RowCounts *totals = reporter_totals(self->with.reporter);
	return (Status){
		.rows_in = totals->rows_in,
		.rows_out = totals->rows_out,
		.late = totals->errors[ROW_ERROR_LATE],
		.bad = bad_row_count(totals),
		.bytes_read = self->with.inputs->context.bytes_read,
		.bytes_expected = inputs_bytes_expected(self->with.inputs),
		.watermark = watermark_current(self->with.watermark),
	};
}

int64_t micro_batch_redraw(MicroBatch *self)
{
	if (self->is_open || !self->with.plan->redraws)
		return TIME_MAX;
	Status status = micro_batch_status(self);
	return outputs_show(self->with.outputs, &status);
}

bool micro_batch_begin(MicroBatch *self, Error *error)
{
	assert(!self->is_open);
	const BatchServices *with = &self->with;
	self->timing.started = clock_steady();
	if (!recovery_load_state(with->recovery, error))
		return false;
	self->is_open = true;
	self->time = clock_now();
	reporter_begin_batch(with->reporter);
	for (unsigned worker = 0; worker < with->pool->size; worker++) {
		Evaluator *evaluator = &with->pool->tasks[worker].evaluator;
		evaluator->environment = with->plan->environment;
		evaluator->now = self->time;
		evaluator->batch_number = with->plan->durable ? self->number : 0;
	}
	if (with->outputs)
		outputs_begin(with->outputs, self->number);
	return inputs_begin_batch(with->inputs, self->time, error);
}

/* The output is made durable with the state and the positions, and only then given to the sink. */
static bool commit(MicroBatch *self, Error *error)
{
	assert(!self->is_open && self->is_uncommitted);
	const BatchServices *with = &self->with;
	if (!inputs_verify(with->inputs, error))
		return false;
	json_t *output = outputs_prepare_commit(with->outputs, error);
	if (!output)
		return false;
	self->is_uncommitted = false;
	self->committed_at = clock_steady();
	return recovery_commit(with->recovery, self->number, watermark_current(with->watermark), output,
	                       error) &&
	       outputs_publish(with->outputs, error);
}

/* Positions move with no row read when a log is rotated or compressed. */
bool micro_batch_commit(MicroBatch *self, Error *error)
{
	self->is_uncommitted |= self->with.plan->durable && inputs_have_moved(self->with.inputs);
	if (!self->is_uncommitted)
		return true;
	return recovery_load_state(self->with.recovery, error) &&
	       (micro_batch_has_only_bad_rows(self) || commit(self, error));
}

int64_t micro_batch_commit_due(const MicroBatch *self)
{
	if (!self->is_uncommitted || micro_batch_has_only_bad_rows(self))
		return TIME_MAX;
	bool continuous = self->with.plan->query->trigger == TRIGGER_CONTINUOUS;
	return self->committed_at + (continuous ? CONTINUOUS_COMMIT_INTERVAL : 0);
}

/* Only draining takes an operator's watermark beyond the query's. */
static bool was_drained(const BatchServices *with)
{
	OperatorList stateful = pipeline_stateful_operators(with->pipeline);
	for (size_t i = 0; i < stateful.count; i++)
		if (stateful.items[i]->watermark > watermark_current(with->watermark))
			return true;
	return false;
}

static bool write_what_closes(MicroBatch *self, bool closing, Error *error)
{
	const BatchServices *with = &self->with;
	bool follows_drain = was_drained(with);
	watermark_advance(with->watermark);
	for (size_t i = 0; i < with->inputs->count; i++)
		if (!with->inputs->items[i].is_table)
			pipeline_note_latest(with->pipeline, i, with->inputs->items[i].times.latest);
	Progress progress = {watermark_current(with->watermark), closing, self->time,
	                     inputs_status(with->inputs) == INPUT_ENDED};
	if (!micro_batch_has_only_bad_rows(self) && !pipeline_advance(with->pipeline, progress, error))
		return false;
	/* A paged operator has only now found its late rows. */
	if (follows_drain && reporter_batch_counts(with->reporter).errors[ROW_ERROR_LATE])
		reporter_blame_drain(with->reporter);
	for (size_t i = 0; i < with->plan->output_count; i++)
		reporter_count_output(with->reporter, outputs_row_count(with->outputs, i));
	return outputs_end(with->outputs, error);
}

static void warn_early_of_unseen_fields(const BatchServices *with)
{
	Input *input = &with->inputs->items[0];
	uint64_t total = reporter_totals(with->reporter)->rows_in;
	uint64_t before = total - reporter_batch_counts(with->reporter).rows_in;
	if (before < ROWS_TO_JUDGE_FIELDS && total >= ROWS_TO_JUDGE_FIELDS &&
	    (with->plan->query->follow || input_is_live(input)))
		input_warn_unseen(input);
}

static bool log_progress(const MicroBatch *self, Error *error)
{
	const BatchServices *with = &self->with;
	WatermarkReport held = watermark_report(with->watermark);
	bool has_watermark = with->plan->inputs[0].query->watermark != UNSET;
	BatchReport report = {
		.number = self->number - 1,
		.time = self->time,
		.counts = reporter_batch_counts(with->reporter),
		.watermark = watermark_current(with->watermark),
		.held_by = has_watermark ? held.held_by : NULL,
		.active_splits = held.active_splits,
		.idle_splits = held.idle_splits,
		.pipeline = with->pipeline,
		.timing = self->timing,
		.outputs = with->outputs,
	};
	return progress_log_write(with->progress, &report, with->plan, error);
}

bool micro_batch_end(MicroBatch *self, bool closing, Error *error)
{
	assert(self->is_open);
	const BatchServices *with = &self->with;
	self->timing.read = clock_steady();
	if (with->observer->reading_ended)
		with->observer->reading_ended(with->observer->context);
	if (!write_what_closes(self, closing, error))
		return false;
	self->timing.closed = clock_steady();
	self->is_open = false;
	self->is_uncommitted = with->plan->durable;
	self->number++;

	warn_early_of_unseen_fields(with);
	if (micro_batch_commit_due(self) <= self->timing.closed && !commit(self, error))
		return false;
	self->timing.committed = clock_steady();
	micro_batch_redraw(self);
	return !with->progress || log_progress(self, error);
}
