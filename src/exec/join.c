/*
 * --join: a symmetric hash join of two streams. Each side keeps its rows in a RowBuffer, by key and
 * then by time. A row that arrives probes the other side's buffer, and is then added to its own.
 * Only one side is pushed at a time, so no row is added to the buffer that is being probed, and
 * probing needs no lock.
 *
 * The bounds in the condition say how long a row can still be matched. When the watermark passes
 * that time the row is dropped, and an outer join writes it with nulls if it never matched.
 *
 * Some kinds of join differ. A semi or anti join drops a left row at its first match, so right rows
 * must probe in order, under a lock. In an asof join only left rows probe, and they wait to do so
 * until the watermark shows that no better right row can come.
 */
#include "exec/join_output.h"
#include "exec/keyed.h"
#include "exec/lazy_index.h"
#include "state/row_buffer.h"

enum {
	AHEAD = 8 /* how many rows ahead to prefetch */
};

typedef struct Side {
	RowBuffer row_buffer;
	ExprList keys;
	int64_t low, high; /* a match's time less this side's lies in [low, high] */
	bool is_outer;     /* a row that goes without having matched is written */
} Side;

typedef struct JoinOperator {
	Operator op;
	JoinKind how;
	bool by_time; /* rows match by their times, so one that has none matches nothing */
	OrderedLock confirm_lock;
	Side left, right;
	bool is_lazy; /* left rows go through `lazy` while there is no right row */
	LazyIndex lazy;
} JoinOperator;

typedef struct TimeRange {
	int64_t from, to;
} TimeRange;

static TimeRange span_of(const JoinOperator *self, const Side *side, int64_t time)
{
	if (!self->by_time)
		return (TimeRange){NO_TIME, TIME_MAX};
	return (TimeRange){side->low == -FOREVER ? NO_TIME + 1 : time + side->low,
	                   side->high == FOREVER ? TIME_MAX : time + side->high};
}

/* A batch of one side's rows, as it probes the other side. */
typedef struct Probe {
	JoinOperator *self;
	Side *side, *other;
	Task *task;
	RecordBatch *batch;
	const Key *keys;
	Selection rows;  /* those that are not late */
	KeyRows **found; /* by row: the other side's rows with its key, if any may match */
	JoinOutput output;
	const Text *packed;
} Probe;

static int64_t time_of(const Probe *probe, size_t row)
{
	return row_time(probe->batch, probe->side->row_buffer.shape.time, row);
}

static bool can_match(const Probe *probe, size_t row)
{
	return !key_has_null(probe->side->row_buffer.store.spec.shape, probe->keys[row]) &&
	       (!probe->self->by_time || time_of(probe, row) != NO_TIME);
}

static void offer_candidates(Probe *probe, size_t row)
{
	const TimeIndex *held = &probe->found[row]->rows;
	TimeRange span = span_of(probe->self, probe->side, time_of(probe, row));
	TimeIndexCursor cursor;
	const TimeIndexEntry *candidate;
	if (probe->self->how == JOIN_ASOF) {
		time_index_seek(held, span.to + 1, &cursor);
		do
			candidate = time_index_previous(&cursor);
		while (candidate && candidate->time >= span.from &&
		       join_output_offer(&probe->output, row, *candidate));
	} else {
		candidate = time_index_seek(held, span.from, &cursor);
		while (candidate && candidate->time <= span.to &&
		       join_output_offer(&probe->output, row, *candidate))
			candidate = time_index_next(&cursor);
	}
}

static void confirm_matches(const Probe *probe, size_t row)
{
	if (!probe->output.matched[row])
		return;
	RowBuffer *row_buffer = &probe->other->row_buffer;
	TimeRange span = span_of(probe->self, probe->side, time_of(probe, row));
	row_buffer_confirm_matches(row_buffer,
	                           &row_buffer->store.partitions[key_partition(probe->keys[row])],
	                           probe->found[row], span.from, span.to);
}

static void find_keys(Probe *probe, const uint32_t *rows, size_t count)
{
	const RowBuffer *other = &probe->other->row_buffer;
	void *entries[STORE_FIND_KEYS];
	store_find_many(&other->store, probe->keys, rows, count, entries);
	for (size_t i = 0; i < count; i++) {
		KeyRows *key = entries[i];
		TimeRange span = span_of(probe->self, probe->side, time_of(probe, rows[i]));
		if (key && row_buffer_may_hold(other, key, span.from, span.to) &&
		    can_match(probe, rows[i])) {
			probe->found[rows[i]] = key;
			time_index_prefetch(&key->rows);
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
		join_output_end_row(&probe->output, row);
		/* Matched rows are dropped at once, or each later row of the key would step over them. */
		if (probe->found[row] && probe->other->row_buffer.drops_matched) {
			join_output_sift(&probe->output);
			confirm_matches(probe, row);
		}
	}
}

/* Returns the last batch of pairs. A row that is `final` will have no other chance to match. */
static RecordBatch *find_pairs(Probe *probe, bool final)
{
	JoinOperator *self = probe->self;
	const RowBuffer *other = &probe->other->row_buffer;
	Task *task = probe->task;
	bool wants_one = self->how == JOIN_SEMI || self->how == JOIN_ASOF;
	JoinOutputRules rules = {
		.slots = probe->side->row_buffer.shape.slots,
		.held = other->shape,
		.wanted = other->drops_matched     ? PAIRS_FRESH
	              : self->how == JOIN_ANTI ? PAIRS_NONE
	              : wants_one              ? PAIRS_FIRST
	                                       : PAIRS_ALL,
		.writes_unmatched = final && probe->side->is_outer,
		.drops_fresh = self->how == JOIN_ANTI,
		.marks_held = other->drops_matched || probe->other->is_outer,
		.saves_matches = operator_is_durable(&self->op) && self->how != JOIN_INNER,
	};
	probe->found = arena_zeroed(&task->arena, probe->batch->count * sizeof *probe->found);
	join_output_start(&probe->output, rules, &self->op, task, probe->batch);
	if (other->drops_matched)
		task_acquire(task, &self->confirm_lock);
	for (size_t first = 0; first < probe->rows.count; first += STORE_FIND_KEYS)
		offer_rows(probe, first, LESSER(probe->rows.count - first, STORE_FIND_KEYS));
	RecordBatch *pairs = join_output_finish(&probe->output);

	bool logs_matches =
		probe->other->is_outer && !other->drops_matched && operator_is_durable(&self->op);
	if (logs_matches) {
		task_acquire(task, &self->confirm_lock);
		for (size_t row = 0; row < probe->batch->count; row++)
			confirm_matches(probe, row);
	}
	if (logs_matches || other->drops_matched)
		operator_release(&self->confirm_lock, task, probe->batch);
	return pairs;
}

static bool has_matched(const Probe *probe, size_t row)
{
	return probe->output.matched && probe->output.matched[row];
}

static void add_rows(void *context, StatePartition *partition, Selection rows, void **entries)
{
	const Probe *probe = context;
	for (size_t i = 0; i < LESSER(AHEAD, rows.count); i++)
		time_index_prefetch(&((KeyRows *)entries[i])->rows);
	for (size_t i = 0; i < rows.count; i++) {
		if (i + AHEAD < rows.count)
			time_index_prefetch(&((KeyRows *)entries[i + AHEAD])->rows);
		size_t row = rows.rows[i];
		row_buffer_add(&probe->side->row_buffer, partition, entries[i], time_of(probe, row),
		               probe->packed[row], has_matched(probe, row));
	}
}

/* Holds the rows that may yet match, or be written without a match. */
static void hold_rows(Probe *probe)
{
	RowBuffer *row_buffer = &probe->side->row_buffer;
	Arena *arena = &probe->task->arena;
	uint32_t *rows = ARENA_ARRAY(arena, uint32_t, probe->rows.count);
	Selection held = {rows, 0};
	for (size_t i = 0; i < probe->rows.count; i++) {
		size_t row = selected_row(probe->rows, i);
		bool is_done = row_buffer->drops_matched && has_matched(probe, row);
		if (!is_done && (probe->side->is_outer || can_match(probe, row)))
			rows[held.count++] = (uint32_t)row;
	}
	probe->packed = rows_pack(row_buffer->shape, probe->batch, held, arena);
	JoinOperator *self = probe->self;
	if (self->is_lazy && probe->side == &self->left && !store_rows(&self->right.row_buffer.store))
		lazy_index_add(&self->lazy, probe->task, probe->batch, probe->keys, probe->packed, held);
	else
		keyed_pass(&row_buffer->store, probe->task, probe->batch, probe->keys, held, add_rows,
		           probe);
}

static RowPlaces place_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	const JoinOperator *self = (JoinOperator *)op;
	const Side *side = port == PORT_LEFT ? &self->left : &self->right;
	return (RowPlaces){
		.keys = keyed_join_keys(&side->row_buffer.store, &op->node->join, side->keys, task, batch)};
}

/* Whether a row at this port will have no other chance to match. */
static bool is_final(const Operator *op, Port port)
{
	if (port == PORT_RIGHT)
		return op->node->join.how == JOIN_INNER && op->has_ended[PORT_LEFT];
	return op->has_ended[PORT_RIGHT];
}

/* If not, no task of this round has pairs to send, and so none need send a last batch. */
static bool passes_rows(const Operator *op, Port port)
{
	return op->node->join.how != JOIN_ASOF || is_final(op, port);
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	JoinOperator *self = (JoinOperator *)op;
	Side *side = port == PORT_LEFT ? &self->left : &self->right;
	Side *other = port == PORT_LEFT ? &self->right : &self->left;
	const RowBuffer *row_buffer = &side->row_buffer;
	Probe probe = {
		.self = self,
		.side = side,
		.other = other,
		.task = task,
		.batch = batch,
		.keys = place_rows(op, port, task, batch).keys,
		.rows = keyed_drop_late(task, batch, row_buffer->shape.time, 0, op->watermark),
	};
	bool final = is_final(op, port);
	if (self->is_lazy && port == PORT_RIGHT)
		lazy_index_prepare(&self->lazy, task, batch, probe.keys, final);
	RecordBatch *pairs = passes_rows(op, port) ? find_pairs(&probe, final) : NULL;
	if (!final)
		hold_rows(&probe);
	return !pairs || operator_send(op, task, pairs);
}

/* Gives each left row of an asof join its right row, or nulls. */
static RecordBatch *match_asof(JoinOperator *self, Task *task, RecordBatch *batch, const Key *keys)
{
	Probe probe = {self, &self->left, &self->right, task, batch, keys, .rows = select_all(batch)};
	return find_pairs(&probe, true);
}

/* A row that has left its buffer without a match. */
typedef struct Unmatched {
	TimeIndexEntry row;
	Key key;
} Unmatched;

static void collect_row(StatePartition *partition, const KeyRows *held, TimeIndexEntry expired)
{
	const KeptRow *row = expired.item;
	if (row->match != ROW_UNMATCHED)
		return;
	Arena *arena = &partition->closed.arena;
	Key key = partition_key(partition, &held->entry);
	key.bytes = arena_string(arena, key_with_tail(partition->entries.shape, key));
	Unmatched *unmatched = ARENA_ARRAY(arena, Unmatched, 1);
	*unmatched = (Unmatched){{expired.time, row_copy(arena, row_bytes(row))}, key};
	sorter_by_integer(&partition->closed, partition->tag); /* the left side's are written first */
	sorter_by_integer(&partition->closed, expired.time);
	sorter_by_key(&partition->closed, partition->entries.shape, key);
	sorter_add(&partition->closed, unmatched);
}

static int64_t collect_key(void *owner, StatePartition *partition, Entry *entry, int64_t watermark)
{
	Side *side = owner;
	KeyRows *key = (KeyRows *)entry;
	if (watermark != EVERY_ENTRY) {
		row_buffer_expire_key(&side->row_buffer, partition, key, watermark,
		                      side->is_outer ? collect_row : NULL);
		return TIME_MIN;
	}
	int64_t last = NO_TIME, lifetime = side->row_buffer.lifetime;
	TimeIndexCursor cursor;
	for (const TimeIndexEntry *row = time_index_first(&key->rows, &cursor); row;
	     row = time_index_next(&cursor)) {
		collect_row(partition, key, *row);
		last = row->time;
	}
	return last == NO_TIME || lifetime == FOREVER ? TIME_MIN : last + lifetime;
}

typedef struct Renewal {
	Side *side;
	int64_t watermark;
} Renewal;

static void renew_partition(void *context, Task *task, size_t index)
{
	(void)task;
	const Renewal *renewal = context;
	Side *side = renewal->side;
	StatePartition *partition = &side->row_buffer.store.partitions[index];
	row_buffer_renew(&side->row_buffer, partition, renewal->watermark,
	                 side->is_outer ? collect_row : NULL);
	sorter_sort(&partition->closed);
}

static RecordBatch *make_unmatched(const JoinOperator *self, const Side *side, const Side *other,
                                   Arena *arena, void **results, size_t count)
{
	RecordBatch *batch = record_batch_create(arena, self->op.plan->slot_count, count);
	TimeIndexEntry *rows = ARENA_ARRAY(arena, TimeIndexEntry, count);
	for (size_t i = 0; i < count; i++)
		rows[i] = (TimeIndexEntry){NO_TIME, NULL};
	rows_unpack(other->row_buffer.shape, rows, batch, arena);
	for (size_t i = 0; i < count; i++)
		rows[i] = ((Unmatched *)results[i])->row;
	rows_unpack(side->row_buffer.shape, rows, batch, arena);
	return batch;
}

static RecordBatch *make_left_rows(Operator *op, Task *task, void **results, size_t count)
{
	JoinOperator *self = (JoinOperator *)op;
	RecordBatch *batch =
		make_unmatched(self, &self->left, &self->right, &task->arena, results, count);
	if (self->how != JOIN_ASOF)
		return batch;
	Key *keys = ARENA_ARRAY(&task->arena, Key, count);
	for (size_t i = 0; i < count; i++)
		keys[i] = ((Unmatched *)results[i])->key;
	return match_asof(self, task, batch, keys);
}

static RecordBatch *make_right_rows(Operator *op, Task *task, void **results, size_t count)
{
	const JoinOperator *self = (JoinOperator *)op;
	return make_unmatched(self, &self->right, &self->left, &task->arena, results, count);
}

/*
 * Drops a side's expired rows, and writes the unmatched ones if it is outer. Closing expires every
 * row of an outer side. Returns a watermark past the rows that closing wrote, or TIME_MIN.
 */
static int64_t advance_side(JoinOperator *self, Side *side, WorkerPool *pool,
                            const Progress *progress)
{
	Store *store = &side->row_buffer.store;
	bool closes = progress->closing && side->is_outer;
	int64_t now = closes ? EVERY_ENTRY : keyed_watermark(&self->op, progress);
	if (progress->closing && !closes && !operator_is_durable(&self->op))
		return TIME_MIN;
	if (now != EVERY_ENTRY && row_buffer_should_renew(&side->row_buffer, now))
		worker_pool_run_round(pool, STATE_PARTITIONS, true, renew_partition, &(Renewal){side, now});
	int64_t past = keyed_collect(store, pool, now, collect_key, side);
	keyed_emit(&self->op, store, pool, side == &self->left ? make_left_rows : make_right_rows,
	           NULL);
	if (closes)
		store_clear(store);
	side->row_buffer.old_rows = store_rows(store);
	return past;
}

/* Output rows have the left's time, so the watermark stays behind any row that is still held. */
static int64_t watermark_after(const JoinOperator *self, int64_t watermark)
{
	int64_t left = self->left.row_buffer.lifetime, right = self->right.row_buffer.lifetime;
	if (left == FOREVER)
		return TIME_MIN;
	if (right == FOREVER || self->how == JOIN_ASOF)
		right = 0;
	return watermark - GREATER(GREATER(left, right), 0);
}

static bool advance(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)error;
	JoinOperator *self = (JoinOperator *)op;
	int64_t past_left = advance_side(self, &self->left, pool, progress);
	int64_t past_right = advance_side(self, &self->right, pool, progress);

	op->watermark = GREATER(op->watermark, GREATER(past_left, past_right));
	if (progress->watermark > TIME_MIN)
		progress->watermark = watermark_after(self, progress->watermark);
	return true;
}

/* Sets how much later than a side's row its matches may be, and so how long the row is held. */
static void set_reach(Side *side, Side *other, TimeBound bound, bool equal_times)
{
	int64_t margin = bound.inclusive && !equal_times ? MILLISECOND : 0;
	side->high = bound.given ? bound.micros - !bound.inclusive : FOREVER;
	other->low = -side->high;
	side->row_buffer.lifetime = bound.given ? bound.micros + margin : FOREVER;
	side->row_buffer.superseded = FOREVER;
}

static void open_join(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	const PlanNode *node = op->node;
	const JoinNode *spec = &node->join;
	Side *left = &self->left, *right = &self->right;
	JoinKind how = self->how = spec->how;
	self->by_time = spec->low.given || spec->high.given || how == JOIN_ASOF;

	left->keys = spec->left_keys;
	left->is_outer = how == JOIN_LEFT || how == JOIN_FULL || how == JOIN_ASOF || how == JOIN_ANTI;
	left->row_buffer.shape = (RowShape){node->carried, node->time, 0};
	left->row_buffer.drops_matched = how == JOIN_SEMI || how == JOIN_ANTI;
	right->keys = spec->right_keys;
	right->is_outer = how == JOIN_RIGHT || how == JOIN_FULL;
	right->row_buffer.shape =
		(RowShape){spec->right_carried, spec->right_time, node->carried.count};
	left->row_buffer.logs_expiry = right->row_buffer.logs_expiry = op->is_portion;
	left->row_buffer.timed = right->row_buffer.timed = node->delay != UNSET;

	TimeBound backwards = {spec->low.given, spec->low.inclusive, -spec->low.micros};
	set_reach(left, right, spec->high, spec->equal_times);
	set_reach(right, left, backwards, spec->equal_times);
	if (how == JOIN_ASOF) {
		left->high = LESSER(left->high, 0);
		left->row_buffer.lifetime = 0;
		/* Under a residual, an older row may be the one that fits. */
		if (!spec->residual)
			right->row_buffer.superseded = -left->high;
	}
	if (spec->low.given && spec->high.given && left->high > left->low)
		left->row_buffer.period_bits = right->row_buffer.period_bits =
			64 - __builtin_clzll(left->high - left->low);
	KeyShape shape = keyed_shape(spec->left_keys.count, op->node->keys_by_value);
	row_buffer_init(&left->row_buffer, shape, operator_is_durable(op), 0);
	row_buffer_init(&right->row_buffer, shape, operator_is_durable(op), 1);
	self->is_lazy =
		how == JOIN_INNER && node->delay == UNSET && !operator_is_durable(op) && !op->is_portion;
	self->lazy.row_buffer = &left->row_buffer;
}

static void close_join(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	lazy_index_free(&self->lazy);
	store_clear(&self->left.row_buffer.store);
	store_clear(&self->right.row_buffer.store);
}

static bool save(Operator *op, RecordSink sink, bool everything, Error *error)
{
	(void)error;
	JoinOperator *self = (JoinOperator *)op;
	lazy_index_finish(&self->lazy);
	store_save(&self->left.row_buffer.store, sink, everything);
	store_save(&self->right.row_buffer.store, sink, everything);
	return true;
}

/* Writes a record again, with its key read as the key of a new row is. */
static void reread_key(const Operator *op, KeyShape shape, Text record, Buffer *out)
{
	const JoinNode *spec = &op->node->join;
	Arena arena = {0};
	RowErrors ignored = {0}; /* a key that cannot be read is null, and matches nothing */
	Evaluator evaluator = {op->plan->environment, &arena, &ignored, .now = clock_now()};
	Unpacker in = {.rest = record};
	pack_unsigned(out, unpack_unsigned(&in)); /* the side */
	pack_unsigned(out, unpack_unsigned(&in)); /* the kind */
	Value *values = ARENA_ARRAY(&arena, Value, shape.columns);
	key_values(shape, key_unpack(shape, &in, &arena), values, &arena);

	const RecordBatch row = {.count = 1};
	const Value **columns = ARENA_ARRAY(&arena, const Value *, shape.columns);
	for (size_t c = 0; c < shape.columns; c++)
		columns[c] = column_read_for_equality(spec->left_keys.items[c], &values[c],
		                                      spec->key_types[c], &evaluator, &row);
	key_pack(shape, *keys_make(shape, columns, &row, &ignored, &arena), out);
	buffer_add(out, in.rest);
	evaluator_free(&evaluator);
	row_errors_free(&ignored);
	arena_free(&arena);
}

static bool load(Operator *op, PartMap parts, Text record)
{
	JoinOperator *self = (JoinOperator *)op;
	RowBuffer *row_buffer =
		record.size && record.bytes[0] ? &self->right.row_buffer : &self->left.row_buffer;
	row_buffer->timed |= op->watermark > TIME_MIN;
	if (!parts.merges)
		return store_load(&row_buffer->store, parts, record);
	Buffer reread = {0};
	reread_key(op, row_buffer->store.spec.shape, record, &reread);
	bool sound = store_load(&row_buffer->store, parts, buffer_text(&reread));
	buffer_free(&reread);
	return sound;
}

static void drop_expired(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	row_buffer_expire(&self->left.row_buffer, op->watermark);
	row_buffer_expire(&self->right.row_buffer, op->watermark);
}

static StateSize measure(const Operator *op)
{
	const JoinOperator *self = (const JoinOperator *)op;
	const Store *left = &self->left.row_buffer.store, *right = &self->right.row_buffer.store;
	StateSize unindexed = lazy_index_measure(&self->lazy);
	return (StateSize){.rows = store_rows(left) + store_rows(right) + unindexed.rows,
	                   .bytes = store_bytes(left) + store_bytes(right) + unindexed.bytes};
}

static PageLayout layout(const Operator *op)
{
	const JoinOperator *self = (const JoinOperator *)op;
	const RowBuffer *left = &self->left.row_buffer, *right = &self->right.row_buffer;
	return (PageLayout){keyed_page_bits(&left->store),
	                    .part_count = left->shape.slots.count + right->shape.slots.count,
	                    .rules = {left->lifetime, right->lifetime, right->superseded}};
}

/* Both sides have keys of one shape. */
static bool place_record(const Operator *op, PartMap parts, Text record, Arena *arena,
                         KeyPlace *place)
{
	const Store *store = &((const JoinOperator *)op)->left.row_buffer.store;
	place->pane = 0;
	return store_record_key(store, parts, record, arena, &place->key);
}

static void survey(Operator *op, KeyVisitor visitor)
{
	const JoinOperator *self = (JoinOperator *)op;
	keyed_survey_store(&self->left.row_buffer.store, visitor);
	keyed_survey_store(&self->right.row_buffer.store, visitor);
}

static int64_t horizon(const Operator *op, const Progress *progress)
{
	const JoinOperator *self = (const JoinOperator *)op;
	if (progress->closing && (self->left.is_outer || self->right.is_outer))
		return EVERY_ENTRY;
	return progress->closing && !operator_is_durable(op) ? TIME_MIN : keyed_watermark(op, progress);
}

static const PagingMethods paging = {
	.layout = layout,
	.place_rows = place_rows,
	.place_record = place_record,
	.survey = survey,
	.horizon = horizon,
	.passes_rows = passes_rows,
};

const OperatorMethods join_operator = {
	.size = sizeof(JoinOperator),
	.open = open_join,
	.close = close_join,
	.push = push,
	.advance = advance,
	.save = save,
	.load = load,
	.drop_expired = drop_expired,
	.measure = measure,
	.paging = &paging,
};
