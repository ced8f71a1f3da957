/* --key and --state: each key's values, their timeouts, and their place in a checkpoint. */
#include "op/own_state.h"

static int64_t heap_size(Value value)
{
	if (value_has_bytes(value))
		return value.size;
	if (value.type != VALUE_ARRAY && value.type != VALUE_RECORD)
		return 0;
	size_t count = value.type == VALUE_RECORD ? 2 * (size_t)value.size : value.size;
	int64_t size = (int64_t)(count * sizeof value);
	for (size_t i = 0; i < count; i++)
		size += heap_size(value.items[i]);
	return size;
}

static void release_values(void *owner, Lane *lane, Entry *entry)
{
	const StateOperator *self = owner;
	KeyState *key = (KeyState *)entry;
	for (size_t i = 0; i < self->spec->states.count; i++) {
		lane->heap_bytes -= heap_size(key->values[i]);
		value_release(&key->values[i]);
	}
}

/* The first watermark, or time of the clock, at which the key has timed out. */
static int64_t deadline_of(const StateOperator *self, const KeyState *key)
{
	return (self->by_watermark ? key->seen.time : key->seen.clock) + self->spec->timeout + 1;
}

void own_state_set(const StateOperator *self, Lane *lane, KeyState *key, LastSeen seen,
                   const Value *values)
{
	release_values((void *)self, lane, &key->entry);
	for (size_t i = 0; i < self->spec->states.count; i++) {
		key->values[i] = value_keep(values[i]);
		lane->heap_bytes += heap_size(values[i]);
	}
	lane->rows += !key->exists;
	bool is_sooner = !key->exists || seen.time < key->seen.time || seen.clock < key->seen.clock;
	key->exists = true;
	key->seen = seen;
	lane_note_change(lane, &key->entry.tracked);
	if (self->spec->timeout != UNSET && is_sooner)
		timers_arm(&lane->timers, &key->entry.timer, deadline_of(self, key));
}

void own_state_clear(const StateOperator *self, Lane *lane, KeyState *key)
{
	release_values((void *)self, lane, &key->entry);
	lane->rows -= key->exists;
	lane_remove(lane, &key->entry);
}

Batch *own_state_farewells(Operator *op, Task *task, void **farewells, size_t count)
{
	const Stage *stage = op->stage;
	const StateStage *spec = &stage->state;
	Arena *arena = &task->arena;
	Batch *batch = batch_create(arena, op->plan->slot_count, count);
	const Value *nulls = arena_zeroed(arena, count * sizeof *nulls);
	for (size_t i = 0; i < stage->carried.count; i++)
		batch->columns[stage->carried.slots[i]] = nulls;

	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	Value *timed_out = batch_add_column(batch, arena, spec->timed_out);
	Value *times = stage->time == NO_SLOT ? NULL : batch_add_column(batch, arena, stage->time);
	for (size_t row = 0; row < count; row++) {
		const Farewell *farewell = farewells[row];
		keys[row] = key_cursor(farewell->key);
		timed_out[row] = value_boolean(true);
		if (times)
			times[row] = farewell->time == NO_TIME ? value_null()
			                                       : value_time(farewell->time + spec->timeout);
	}
	operator_add_keys(batch, spec->keys, keys, arena);
	for (size_t s = 0; s < spec->states.count; s++) {
		Value *column = batch_add_column(batch, arena, spec->states.items[s].slot);
		for (size_t row = 0; row < count; row++)
			column[row] = ((const Farewell *)farewells[row])->values[s];
	}
	return batch;
}

typedef struct TimedOut {
	Farewell farewell;
	KeyState *key;
} TimedOut;

static int64_t collect(void *owner, Lane *lane, Entry *entry, int64_t now)
{
	const StateOperator *self = owner;
	KeyState *key = (KeyState *)entry;
	int64_t deadline = deadline_of(self, key);
	if (deadline > now) {
		timers_arm(&lane->timers, &entry->timer, deadline);
		return TIME_MIN;
	}
	TimedOut *timed_out = ARENA_ARRAY(&lane->closed.places, TimedOut, 1);
	*timed_out = (TimedOut){{lane_key(lane, entry), key->seen.time, key->values}, key};
	sorter_by_integer(&lane->closed, key->seen.time);
	sorter_by_key(&lane->closed, lane->entries.shape, timed_out->farewell.key);
	sorter_add(&lane->closed, timed_out);
	return self->by_watermark && key->seen.time != NO_TIME ? deadline : TIME_MIN;
}

static void discard(void *owner, Lane *lane, void *timed_out)
{
	own_state_clear(owner, lane, ((TimedOut *)timed_out)->key);
}

static void set_wake_time(Operator *op)
{
	StateOperator *self = (StateOperator *)op;
	op->wake_at = self->by_watermark ? TIME_MAX : store_earliest_timer(&self->store);
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	StateOperator *self = (StateOperator *)op;
	if (self->spec->timeout == UNSET)
		return true;
	int64_t now = self->by_watermark ? keyed_watermark(op, tick) : tick->now;
	int64_t past =
		keyed_collect(&self->store, crew, tick->closing ? EVERY_ENTRY : now, collect, self);
	keyed_emit(op, &self->store, crew, own_state_farewells, tick->closing ? NULL : discard);
	if (tick->closing) {
		store_clear(&self->store);
		op->watermark = GREATER(op->watermark, past);
	}
	set_wake_time(op);
	return true;
}

static void save_key(void *owner, Lane *lane, Entry *entry)
{
	const StateOperator *self = owner;
	const KeyState *key = (KeyState *)entry;
	Buffer *record = lane_begin_record(lane, RECORD_PUT, entry);
	pack_signed(record, key->seen.time);
	pack_signed(record, key->seen.clock);
	for (size_t i = 0; i < self->spec->states.count; i++)
		value_pack(record, key->values[i]);
	journal_end(&lane->journal);
}

static void load_key(void *owner, Lane *lane, Entry *entry, RecordKind kind, PartMap parts,
                     Unpacker *in)
{
	const StateOperator *self = owner;
	if (kind != RECORD_PUT) {
		in->broken |= kind != RECORD_GONE;
		own_state_clear(self, lane, (KeyState *)entry);
		return;
	}
	LastSeen seen;
	seen.time = unpack_time(in);
	seen.clock = unpack_time(in);
	Arena arena = {0};
	Value *values = arena_zeroed(&arena, self->spec->states.count * sizeof *values);
	for (size_t i = 0; i < parts.count; i++) {
		Value value = value_unpack(in, &arena);
		if (parts.indexes[i] >= 0 && !in->broken)
			values[parts.indexes[i]] = value;
	}
	own_state_set(self, lane, (KeyState *)entry, seen, values);
	arena_free(&arena);
}

static void note_reads(StateOperator *self, const Expr *expr)
{
	for (size_t i = 0; i < expr->arg_count; i++)
		note_reads(self, expr->args[i]);
	if (expr->kind != EXPR_COLUMN)
		return;
	for (size_t i = 0; i < self->spec->states.count; i++)
		if (self->spec->states.items[i].slot == expr->slot)
			return;
	for (size_t i = 0; i < self->read.count; i++)
		if (self->read.slots[i] == expr->slot)
			return;
	*ARENA_PUSH(&self->arena, self->read.slots, self->read.count) = expr->slot;
}

static void open_state(Operator *op)
{
	static const StoreMethods methods = {release_values, save_key, NULL, load_key};
	StateOperator *self = (StateOperator *)op;
	const StateStage *spec = self->spec = &op->stage->state;
	self->by_watermark =
		spec->timeout != UNSET && op->stage->delay != UNSET && op->stage->time != NO_SLOT;
	for (size_t i = 0; i < spec->states.count; i++)
		note_reads(self, spec->states.items[i].expr);
	if (spec->forget)
		note_reads(self, spec->forget);
	size_t size = sizeof(KeyState) + spec->states.count * sizeof(Value);
	store_init(&self->store, (StoreSpec){&methods, self, keyed_shape(spec->keys.count), size,
	                                     op->plan->durable, 0});
}

static void close_state(Operator *op)
{
	keyed_close(op);
	arena_free(&((StateOperator *)op)->arena);
}

const OperatorMethods state_operator = {
	.size = sizeof(StateOperator),
	.open = open_state,
	.close = close_state,
	.push = own_state_push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.loaded = set_wake_time,
	.measure = keyed_measure,
};
