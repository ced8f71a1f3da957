/* --join: how long each side's rows are held, and what is written when they go. */
#include "op/join.h"

/* A row that has left the backlog without a match. */
typedef struct Unmatched {
	Moment row;
	Key key;
} Unmatched;

static void collect_row(Lane *lane, const KeyRows *held, Moment moment)
{
	const KeptRow *row = moment.item;
	if (row->match != ROW_UNMATCHED)
		return;
	Arena *arena = &lane->closed.places;
	Key key = lane_key(lane, &held->entry);
	key.bytes = arena_string(arena, (Text){key.bytes, key.size + lane->entries.shape.columns});
	Unmatched *unmatched = ARENA_ARRAY(arena, Unmatched, 1);
	*unmatched = (Unmatched){{moment.time, row_copy(arena, row_bytes(row))}, key};
	sorter_by_integer(&lane->closed, moment.time);
	sorter_by_key(&lane->closed, lane->entries.shape, key);
	sorter_add(&lane->closed, unmatched);
}

static int64_t collect_key(void *owner, Lane *lane, Entry *entry, int64_t watermark)
{
	Side *side = owner;
	KeyRows *key = (KeyRows *)entry;
	if (watermark != EVERY_ENTRY) {
		backlog_expire_key(&side->backlog, lane, key, watermark,
		                   side->is_outer ? collect_row : NULL);
		return TIME_MIN;
	}
	int64_t last = NO_TIME, lifetime = side->backlog.lifetime;
	TimelineCursor cursor;
	for (const Moment *row = timeline_first(&key->rows, &cursor); row;
	     row = timeline_next(&cursor)) {
		collect_row(lane, key, *row);
		last = row->time;
	}
	return last == NO_TIME || lifetime == FOREVER ? TIME_MIN : last + lifetime;
}

static Batch *make_unmatched(const JoinOperator *self, const Side *side, const Side *other,
                             Arena *arena, void **things, size_t count)
{
	Batch *batch = batch_create(arena, self->op.plan->slot_count, count);
	Moment *rows = ARENA_ARRAY(arena, Moment, count);
	for (size_t i = 0; i < count; i++)
		rows[i] = (Moment){NO_TIME, NULL};
	rows_unpack(other->backlog.shape, rows, batch, arena);
	for (size_t i = 0; i < count; i++)
		rows[i] = ((Unmatched *)things[i])->row;
	rows_unpack(side->backlog.shape, rows, batch, arena);
	return batch;
}

static Batch *make_left_rows(Operator *op, Task *task, void **things, size_t count)
{
	JoinOperator *self = (JoinOperator *)op;
	Batch *batch = make_unmatched(self, &self->left, &self->right, &task->arena, things, count);
	if (self->how != JOIN_ASOF)
		return batch;
	Key *keys = ARENA_ARRAY(&task->arena, Key, count);
	for (size_t i = 0; i < count; i++)
		keys[i] = ((Unmatched *)things[i])->key;
	return join_asof(self, task, batch, keys);
}

static Batch *make_right_rows(Operator *op, Task *task, void **things, size_t count)
{
	const JoinOperator *self = (JoinOperator *)op;
	return make_unmatched(self, &self->right, &self->left, &task->arena, things, count);
}

/* Returns a watermark that is past what closing wrote. A side that writes nothing stays open. */
static int64_t advance_side(JoinOperator *self, Side *side, Crew *crew, const Tick *tick)
{
	Store *store = &side->backlog.store;
	bool closes = tick->closing && side->is_outer;
	int64_t now = closes ? EVERY_ENTRY : keyed_watermark(&self->op, tick);
	if (tick->closing && !closes && !self->op.plan->durable)
		return TIME_MIN;
	int64_t past = keyed_collect(store, crew, now, collect_key, side);
	keyed_emit(&self->op, store, crew, side == &self->left ? make_left_rows : make_right_rows,
	           NULL);
	if (closes)
		store_clear(store);
	return past;
}

/* Later stages go by the left's time, and must wait for any row that is still held. */
static int64_t watermark_after(const JoinOperator *self, int64_t watermark)
{
	int64_t left = self->left.backlog.lifetime, right = self->right.backlog.lifetime;
	if (left == FOREVER)
		return TIME_MIN;
	if (right == FOREVER || self->how == JOIN_ASOF)
		right = 0;
	return watermark - GREATER(GREATER(left, right), 0);
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	JoinOperator *self = (JoinOperator *)op;
	int64_t past_left = advance_side(self, &self->left, crew, tick);
	int64_t past_right = advance_side(self, &self->right, crew, tick);

	op->watermark = GREATER(op->watermark, GREATER(past_left, past_right));
	if (tick->watermark > TIME_MIN)
		tick->watermark = watermark_after(self, tick->watermark);
	return true;
}

/* Sets how much later than a side's row its matches may be, and so how long the row is held. */
static void set_reach(Side *side, Side *other, TimeBound bound, bool equal_times)
{
	int64_t margin = bound.inclusive && !equal_times ? MILLISECOND : 0;
	side->high = bound.given ? bound.micros - !bound.inclusive : FOREVER;
	other->low = -side->high;
	side->backlog.lifetime = bound.given ? bound.micros + margin : FOREVER;
	side->backlog.superseded = FOREVER;
}

static void open_join(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	const Stage *stage = op->stage;
	const JoinStage *spec = &stage->join;
	Side *left = &self->left, *right = &self->right;
	JoinKind how = self->how = spec->how;
	self->by_time = spec->low.given || spec->high.given || how == JOIN_ASOF;

	left->keys = spec->left_keys;
	left->is_outer = how == JOIN_LEFT || how == JOIN_FULL || how == JOIN_ASOF;
	left->backlog.shape = (RowShape){stage->carried, stage->time, 0};
	left->backlog.drops_matched = how == JOIN_SEMI;
	right->keys = spec->right_keys;
	right->is_outer = how == JOIN_RIGHT || how == JOIN_FULL;
	right->backlog.shape = (RowShape){spec->right_carried, spec->right_time, stage->carried.count};
	left->backlog.timed = right->backlog.timed = stage->delay != UNSET;

	TimeBound backwards = {spec->low.given, spec->low.inclusive, -spec->low.micros};
	set_reach(left, right, spec->high, spec->equal_times);
	set_reach(right, left, backwards, spec->equal_times);
	if (how == JOIN_ASOF) {
		left->high = LESSER(left->high, 0);
		left->backlog.lifetime = 0;
		/* Under a residual, an older row may be the one that fits. */
		if (!spec->residual)
			right->backlog.superseded = -left->high;
	}
	if (spec->low.given && spec->high.given && left->high > left->low)
		left->backlog.period_bits = right->backlog.period_bits =
			64 - __builtin_clzll(left->high - left->low);
	KeyShape shape = keyed_shape(spec->left_keys.count);
	backlog_init(&left->backlog, shape, op->plan->durable, 0);
	backlog_init(&right->backlog, shape, op->plan->durable, 1);
}

static void close_join(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	store_clear(&self->left.backlog.store);
	store_clear(&self->right.backlog.store);
}

static void save(Operator *op, RecordSink sink, bool everything)
{
	JoinOperator *self = (JoinOperator *)op;
	store_save(&self->left.backlog.store, sink, everything);
	store_save(&self->right.backlog.store, sink, everything);
}

static bool load(Operator *op, PartMap parts, Text record)
{
	JoinOperator *self = (JoinOperator *)op;
	Backlog *backlog = record.size && record.bytes[0] ? &self->right.backlog : &self->left.backlog;
	backlog->timed |= op->watermark > TIME_MIN;
	return store_load(&backlog->store, parts, record);
}

static void loaded(Operator *op)
{
	JoinOperator *self = (JoinOperator *)op;
	backlog_expire(&self->left.backlog, op->watermark);
	backlog_expire(&self->right.backlog, op->watermark);
}

static StateSize measure(const Operator *op)
{
	const JoinOperator *self = (const JoinOperator *)op;
	const Store *left = &self->left.backlog.store, *right = &self->right.backlog.store;
	return (StateSize){store_rows(left) + store_rows(right),
	                   store_bytes(left) + store_bytes(right)};
}

const OperatorMethods join_operator = {
	.size = sizeof(JoinOperator),
	.open = open_join,
	.close = close_join,
	.push = join_push_left,
	.push_right = join_push_right,
	.advance = advance,
	.save = save,
	.load = load,
	.loaded = loaded,
	.measure = measure,
};
