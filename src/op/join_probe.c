/*
 * --join: each side's rows probe the other side's backlog, and then wait in their own. Only one
 * side is pushed at a time, so the backlog that is probed stands still, and probing takes no gate.
 *
 * Two kinds differ. A semi join drops a left row at its first match, so right rows probe in turn.
 * In an asof join only left rows probe, and only once no better right row can come.
 */
#include "op/join.h"
#include "op/pairing.h"

enum {
	AHEAD = 8
};

typedef struct Span {
	int64_t from, to;
} Span;

static Span span_of(const JoinOperator *self, const Side *side, int64_t time)
{
	if (!self->by_time)
		return (Span){NO_TIME, TIME_MAX};
	return (Span){side->low == -FOREVER ? NO_TIME + 1 : time + side->low,
	              side->high == FOREVER ? TIME_MAX : time + side->high};
}

/* A batch of one side's rows. */
typedef struct Probe {
	JoinOperator *self;
	Side *side, *other;
	Task *task;
	Batch *batch;
	const Key *keys;
	Selection rows;  /* those that are not late */
	KeyRows **found; /* by row: the other side's rows with its key, if any may match */
	Pairing pairing;
	const Text *packed;
} Probe;

static int64_t time_of(const Probe *probe, size_t row)
{
	return row_time(probe->batch, probe->side->backlog.shape.time, row);
}

static bool can_match(const Probe *probe, size_t row)
{
	return !key_has_null(probe->side->backlog.store.spec.shape, probe->keys[row]) &&
	       (!probe->self->by_time || time_of(probe, row) != NO_TIME);
}

static void offer_candidates(Probe *probe, size_t row)
{
	const Timeline *held = &probe->found[row]->rows;
	Span span = span_of(probe->self, probe->side, time_of(probe, row));
	TimelineCursor cursor;
	const Moment *moment;
	if (probe->self->how == JOIN_ASOF) {
		timeline_seek(held, span.to + 1, &cursor);
		do
			moment = timeline_previous(&cursor);
		while (moment && moment->time >= span.from && pairing_offer(&probe->pairing, row, *moment));
	} else {
		moment = timeline_seek(held, span.from, &cursor);
		while (moment && moment->time <= span.to && pairing_offer(&probe->pairing, row, *moment))
			moment = timeline_next(&cursor);
	}
}

static void confirm_matches(const Probe *probe, size_t row)
{
	if (!probe->pairing.matched[row])
		return;
	Backlog *backlog = &probe->other->backlog;
	Span span = span_of(probe->self, probe->side, time_of(probe, row));
	backlog_confirm_matches(backlog, &backlog->store.lanes[key_lane(probe->keys[row])],
	                        probe->found[row], span.from, span.to);
}

static void find_keys(Probe *probe, const uint32_t *rows, size_t count)
{
	const Backlog *other = &probe->other->backlog;
	void *entries[STORE_FIND_KEYS];
	store_find_many(&other->store, probe->keys, rows, count, entries);
	for (size_t i = 0; i < count; i++) {
		KeyRows *key = entries[i];
		Span span = span_of(probe->self, probe->side, time_of(probe, rows[i]));
		if (key && backlog_may_hold(other, key, span.from, span.to) && can_match(probe, rows[i])) {
			probe->found[rows[i]] = key;
			timeline_prefetch(&key->rows);
		}
	}
}

static void offer_rows(Probe *probe, size_t first, size_t count)
{
	uint32_t rows[STORE_FIND_KEYS];
	for (size_t i = 0; i < count; i++)
		rows[i] = (uint32_t)selected_row(probe->rows, first + i);
	find_keys(probe, rows, count);
	for (size_t i = 0; i < count; i++) {
		size_t row = rows[i];
		if (probe->found[row])
			offer_candidates(probe, row);
		pairing_end_row(&probe->pairing, row);
		/* What has matched goes at once, or each later row of the key would step over it. */
		if (probe->found[row] && probe->other->backlog.drops_matched) {
			pairing_sift(&probe->pairing);
			confirm_matches(probe, row);
		}
	}
}

/* Returns the last batch of pairs. A row that is `final` will have no other chance to match. */
static Batch *find_pairs(Probe *probe, bool final)
{
	JoinOperator *self = probe->self;
	const Backlog *other = &probe->other->backlog;
	Task *task = probe->task;
	bool wants_one = self->how == JOIN_SEMI || self->how == JOIN_ASOF;
	PairingRules rules = {
		.slots = probe->side->backlog.shape.slots,
		.held = other->shape,
		.wanted = other->drops_matched ? PAIRS_FRESH
	              : wants_one          ? PAIRS_FIRST
	                                   : PAIRS_ALL,
		.writes_unmatched = final && probe->side->is_outer,
		.marks_held = other->drops_matched || probe->other->is_outer,
	};
	probe->found = arena_zeroed(&task->arena, probe->batch->count * sizeof *probe->found);
	pairing_start(&probe->pairing, rules, &self->op, task, probe->batch);
	if (other->drops_matched)
		gate_enter(&self->confirm_gate, task->ticket);
	for (size_t first = 0; first < probe->rows.count; first += STORE_FIND_KEYS)
		offer_rows(probe, first, LESSER(probe->rows.count - first, STORE_FIND_KEYS));
	Batch *pairs = pairing_finish(&probe->pairing);

	bool journals_matches = probe->other->is_outer && self->op.plan->durable;
	if (journals_matches) {
		gate_enter(&self->confirm_gate, task->ticket);
		for (size_t row = 0; row < probe->batch->count; row++)
			confirm_matches(probe, row);
	}
	if (journals_matches || other->drops_matched)
		operator_leave(&self->confirm_gate, task, probe->batch);
	return pairs;
}

static bool has_matched(const Probe *probe, size_t row)
{
	return probe->pairing.matched && probe->pairing.matched[row];
}

static void add_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	const Probe *probe = context;
	for (size_t i = 0; i < LESSER(AHEAD, rows.count); i++)
		timeline_prefetch(&((KeyRows *)entries[i])->rows);
	for (size_t i = 0; i < rows.count; i++) {
		if (i + AHEAD < rows.count)
			timeline_prefetch(&((KeyRows *)entries[i + AHEAD])->rows);
		size_t row = rows.rows[i];
		backlog_add(&probe->side->backlog, lane, entries[i], time_of(probe, row),
		            probe->packed[row], has_matched(probe, row));
	}
}

/* Holds the rows that may yet match, or be written without a match. */
static void hold_rows(Probe *probe)
{
	Backlog *backlog = &probe->side->backlog;
	Arena *arena = &probe->task->arena;
	uint32_t *rows = ARENA_ARRAY(arena, uint32_t, probe->rows.count);
	Selection held = {rows, 0};
	for (size_t i = 0; i < probe->rows.count; i++) {
		size_t row = selected_row(probe->rows, i);
		bool is_done = backlog->drops_matched && has_matched(probe, row);
		if (!is_done && (probe->side->is_outer || can_match(probe, row)))
			rows[held.count++] = (uint32_t)row;
	}
	probe->packed = rows_pack(backlog->shape, probe->batch, held, arena);
	keyed_pass(&backlog->store, probe->task, probe->batch, probe->keys, held, add_rows, probe);
}

static void push_side(JoinOperator *self, Side *side, Side *other, Task *task, Batch *batch)
{
	const Backlog *backlog = &side->backlog;
	Probe probe = {
		.self = self,
		.side = side,
		.other = other,
		.task = task,
		.batch = batch,
		.keys = operator_keys(backlog->store.spec.shape, side->keys.items, task, batch),
		.rows = keyed_drop_late(task, batch, backlog->shape.time, 0, self->op.watermark),
	};
	bool final = side == &self->left && self->op.right_ended;
	/* No task of this run has pairs to give, so none need push any. */
	bool waits = self->how == JOIN_ASOF && !final;
	Batch *pairs = waits ? NULL : find_pairs(&probe, final);
	if (!final)
		hold_rows(&probe);
	if (pairs)
		operator_push(self->op.next, task, pairs);
}

void join_push_left(Operator *op, Task *task, Batch *batch)
{
	JoinOperator *self = (JoinOperator *)op;
	push_side(self, &self->left, &self->right, task, batch);
}

void join_push_right(Operator *op, Task *task, Batch *batch)
{
	JoinOperator *self = (JoinOperator *)op;
	push_side(self, &self->right, &self->left, task, batch);
}

Batch *join_asof(JoinOperator *self, Task *task, Batch *batch, const Key *keys)
{
	Probe probe = {self, &self->left, &self->right, task, batch, keys, .rows = select_all(batch)};
	return find_pairs(&probe, true);
}
