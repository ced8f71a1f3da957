/*
 * Rows are sampled by their number, so it does not matter how they were cut into batches. A set of
 * bits tells whether a sampled row is new. Where keys repeat, the estimate is too high, but never
 * by more than the rate of sampling.
 */
#include "exec/gauge.h"

#include "state/row.h"
#include "util/hash.h"

enum {
	SAMPLE_ROWS = 128, /* in a row */
	RATE = 16,
	SEEN_BITS = 1 << 18,
	KEY_COST = 128, /* in bytes, beside those of the values */
	ROW_COST = 64,
};

/* What makes the state grow. */
typedef enum Growth {
	GROWS_BY_KEY,
	GROWS_BY_VALUE, /* as a distinct set does */
	GROWS_BY_ROW,
} Growth;

struct Gauge {
	const PlanNode *node;
	/* An empty copy of the operator, to make keys. Its pager may be emptying the real one. */
	Operator *key_maker;
	Growth growth;
	int64_t pane_size; /* a key counts once in each pane; 0 if there are none */
	OrderedLock lock;
	uint64_t rows, bytes;
	uint8_t seen[SEEN_BITS / 8];
};

static Growth growth_of(const Operator *op)
{
	const PlanNode *node = op->node;
	if (node->kind != NODE_WINDOW && node->kind != NODE_DEDUP && node->kind != NODE_KEYED_PROCESS)
		return GROWS_BY_ROW;
	bool keeps_values = node->kind == NODE_WINDOW && node->aggregate.aggregates.owns_memory;
	/* Keys with a random function may be evaluated only once. */
	return keeps_values || !node->can_defer_rows ? GROWS_BY_VALUE : GROWS_BY_KEY;
}

Gauge *gauge_create(const Operator *op)
{
	Gauge *self = allocate_zeroed(1, sizeof *self);
	self->node = op->node;
	self->growth = growth_of(op);
	if (self->growth == GROWS_BY_KEY)
		self->key_maker = operator_open_portion(op, false);
	if (op->node->kind == NODE_WINDOW)
		self->pane_size = op->node->aggregate.slide;
	return self;
}

void gauge_destroy(Gauge *self)
{
	if (self && self->key_maker)
		operator_close(self->key_maker);
	free(self);
}

static bool is_new(Gauge *self, Text bytes, int64_t time)
{
	uint64_t pane = self->pane_size ? (uint64_t)(time / self->pane_size) : 0;
	uint64_t bit = hash_text(bytes, pane) % SEEN_BITS;
	bool was_seen = self->seen[bit / 8] & 1 << bit % 8;
	self->seen[bit / 8] |= 1 << bit % 8;
	return !was_seen;
}

static void weigh(Gauge *self, Port port, Task *task, RecordBatch *sample)
{
	const PlanNode *node = self->node;
	Slot time = self->pane_size ? node->time : NO_SLOT;
	bool by_key = self->growth == GROWS_BY_KEY;
	const Key *keys = NULL;
	const Text *rows = NULL;
	if (by_key)
		keys = operator_place_rows(self->key_maker, port, task, sample).keys;
	else
		rows = rows_pack((RowShape){node->received[port], time, 0}, sample, select_all(sample),
		                 &task->arena);
	for (size_t row = 0; row < sample->count; row++) {
		Text bytes = by_key ? (Text){keys[row].bytes, keys[row].size} : rows[row];
		if (self->growth == GROWS_BY_ROW || is_new(self, bytes, row_time(sample, time, row)))
			self->bytes += RATE * (bytes.size + (by_key ? KEY_COST : ROW_COST));
	}
}

void gauge_note(Gauge *self, Port port, Task *task, const RecordBatch *batch)
{
	task_acquire(task, &self->lock);
	for (size_t row = 0, count; row < batch->count; row += count) {
		uint64_t number = self->rows + row;
		count = LESSER(SAMPLE_ROWS - number % SAMPLE_ROWS, batch->count - row);
		if (number / SAMPLE_ROWS % RATE == 0)
			weigh(self, port, task, record_batch_view(batch, &task->arena, row, count));
	}
	self->rows += batch->count;
	operator_release(&self->lock, task, batch);
}

uint64_t gauge_bytes(const Gauge *self)
{
	return self->bytes;
}
