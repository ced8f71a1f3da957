/* --dedup: the first row of each key, until the key is forgotten or --within has run out. */
#include "op/keyed.h"

typedef struct SeenKey {
	Entry entry;
	int64_t time; /* of the row that was kept */
} SeenKey;

typedef struct DedupOperator {
	Operator op;
	Store store;
	int64_t lifetime; /* how far the watermark may pass a kept row; UNSET without one */
} DedupOperator;

static bool is_new(const SeenKey *key)
{
	return !entry_header(key)->marks;
}

static void remember(const DedupOperator *self, Lane *lane, SeenKey *key, int64_t time)
{
	lane->rows += is_new(key);
	entry_header(key)->marks = 1;
	key->time = time;
	lane_note_change(lane, &key->entry.tracked);
	if (self->lifetime != UNSET)
		timers_arm(&lane->timers, &key->entry.timer, time + self->lifetime);
}

static void forget(Lane *lane, SeenKey *key)
{
	lane->rows -= !is_new(key);
	lane_remove(lane, &key->entry);
}

typedef struct Arrivals {
	const DedupOperator *self;
	const Batch *batch;
	bool *kept;
} Arrivals;

static void judge_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	const Arrivals *arrivals = context;
	const Operator *op = &arrivals->self->op;
	int64_t within = op->stage->dedup.within;
	for (size_t i = 0; i < rows.count; i++) {
		SeenKey *key = entries[i];
		int64_t time = row_time(arrivals->batch, op->stage->time, rows.rows[i]);
		if (is_new(key) || (within != UNSET && time > key->time + within)) {
			remember(arrivals->self, lane, key, time == NO_TIME ? op->watermark : time);
			arrivals->kept[rows.rows[i]] = true;
		}
	}
}

static void push(Operator *op, Task *task, Batch *batch)
{
	DedupOperator *self = (DedupOperator *)op;
	const Stage *stage = op->stage;
	Key *keys = operator_keys(self->store.spec.shape, stage->dedup.keys.items, task, batch);
	int64_t watermark = self->lifetime == UNSET ? TIME_MIN : op->watermark;
	Selection timely = keyed_drop_late(task, batch, stage->time, 0, watermark);
	Arrivals arrivals = {self, batch, arena_zeroed(&task->arena, batch->count)};
	keyed_pass(&self->store, task, batch, keys, timely, judge_rows, &arrivals);

	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, batch->count);
	size_t count = 0;
	for (size_t row = 0; row < batch->count; row++) {
		rows[count] = (uint32_t)row;
		count += arrivals.kept[row];
	}
	if (count < batch->count)
		batch = batch_gather(batch, &task->arena, stage->carried, rows, count);
	operator_push(op->next, task, batch);
}

static int64_t expire(void *owner, Lane *lane, Entry *entry, int64_t watermark)
{
	const DedupOperator *self = owner;
	int64_t deadline = ((SeenKey *)entry)->time + self->lifetime;
	if (deadline <= watermark)
		forget(lane, (SeenKey *)entry);
	else
		timers_arm(&lane->timers, &entry->timer, deadline);
	return TIME_MIN;
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	DedupOperator *self = (DedupOperator *)op;
	if (self->lifetime != UNSET)
		keyed_collect(&self->store, crew, keyed_watermark(op, tick), expire, self);
	return true;
}

static void save_key(void *owner, Lane *lane, Entry *entry)
{
	(void)owner;
	int64_t time = ((SeenKey *)entry)->time;
	Buffer *record = lane_begin_record(lane, RECORD_PUT, entry);
	if (time != NO_TIME)
		pack_signed(record, time);
	journal_end(&lane->journal);
}

static void load_key(void *owner, Lane *lane, Entry *entry, RecordKind kind, PartMap parts,
                     Unpacker *in)
{
	(void)parts;
	if (kind == RECORD_PUT)
		remember(owner, lane, (SeenKey *)entry, in->rest.size ? unpack_time(in) : NO_TIME);
	else if (kind == RECORD_GONE)
		forget(lane, (SeenKey *)entry);
	else
		in->broken = true;
}

static void open_dedup(Operator *op)
{
	static const StoreMethods methods = {.save_entry = save_key, .load = load_key};
	DedupOperator *self = (DedupOperator *)op;
	const Stage *stage = op->stage;
	self->lifetime = stage->time == NO_SLOT ? UNSET : stage->delay;
	if (self->lifetime != UNSET && stage->dedup.within != UNSET)
		self->lifetime = stage->dedup.within;
	store_init(&self->store, (StoreSpec){&methods, self, keyed_shape(stage->dedup.keys.count),
	                                     sizeof(SeenKey), op->plan->durable, 0});
}

const OperatorMethods dedup_operator = {
	.size = sizeof(DedupOperator),
	.open = open_dedup,
	.close = keyed_close,
	.push = push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.measure = keyed_measure,
};
