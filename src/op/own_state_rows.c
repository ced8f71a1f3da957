/*
 * Evaluates --state for a batch. Each row needs the result of its key's row before it, so a lane
 * takes its rows in waves: every key's first row, then every second, and so on. A wave is evaluated
 * a column at a time. A key's entry is read for its first row and written after its last.
 */
#include "op/own_state.h"

#define NO_ROW UINT32_MAX

/* What is worked out for each row. */
typedef struct Turn {
	KeyState *key;
	uint32_t previous, next; /* the key's rows in this batch, or NO_ROW */
	LastSeen seen;           /* after this row */
	bool forgets;
	Farewell *farewell; /* if the key timed out just before it */
} Turn;

typedef struct Arrivals {
	const StateOperator *self;
	Task *task;
	const Batch *batch;
	const Key *keys;
	Turn *turns;
	Value *results; /* by row, then by state */
	uint32_t *wave;
	size_t farewell_count;
	Evaluator *evaluator;
	Arena scratch; /* for one wave */
} Arrivals;

static Value *results_of(const Arrivals *arrivals, size_t row)
{
	return arrivals->results + row * arrivals->self->spec->states.count;
}

static bool is_overdue(const StateOperator *self, LastSeen before, LastSeen now)
{
	int64_t timeout = self->spec->timeout;
	if (timeout == UNSET)
		return false;
	if (self->op.stage->time == NO_SLOT)
		return now.clock > before.clock + timeout;
	return before.time != NO_TIME && now.time > before.time + timeout;
}

static Farewell *make_farewell(Arrivals *arrivals, size_t row, int64_t time, const Value *values)
{
	Arena *arena = &arrivals->task->arena;
	size_t count = arrivals->self->spec->states.count;
	Value *copies = ARENA_ARRAY(arena, Value, count);
	for (size_t i = 0; i < count; i++)
		copies[i] = value_copy(arena, values[i]);
	Farewell *farewell = ARENA_ARRAY(arena, Farewell, 1);
	*farewell = (Farewell){arrivals->keys[row], time, copies};
	arrivals->farewell_count++;
	return farewell;
}

/* Returns the values that a row starts from, or NULL if they are all null. */
static const Value *begin_turn(Arrivals *arrivals, size_t row)
{
	const StateOperator *self = arrivals->self;
	Turn *turn = &arrivals->turns[row];
	const Turn *previous = turn->previous == NO_ROW ? NULL : &arrivals->turns[turn->previous];
	bool exists = previous ? !previous->forgets : turn->key->exists;
	LastSeen before = previous ? previous->seen : turn->key->seen;
	const Value *values = previous ? results_of(arrivals, turn->previous) : turn->key->values;

	turn->seen =
		(LastSeen){row_time(arrivals->batch, self->op.stage->time, row), arrivals->evaluator->now};
	if (exists && is_overdue(self, before, turn->seen)) {
		turn->farewell = make_farewell(arrivals, row, before.time, values);
		exists = false;
	}
	if (exists)
		turn->seen.time = GREATER(turn->seen.time, before.time);
	else if (turn->seen.time == NO_TIME && self->by_watermark)
		turn->seen.time = self->op.watermark;
	return exists ? values : NULL;
}

static void evaluate_wave(Arrivals *arrivals, size_t count)
{
	const StateStage *spec = arrivals->self->spec;
	ComputedList states = spec->states;
	const uint32_t *rows = arrivals->wave;
	Arena *scratch = &arrivals->scratch;
	Batch *wave = batch_gather(arrivals->batch, scratch, arrivals->self->read, rows, count);
	Value *before = ARENA_ARRAY(scratch, Value, states.count * count);
	for (size_t i = 0; i < count; i++) {
		const Value *values = begin_turn(arrivals, rows[i]);
		for (size_t s = 0; s < states.count; s++)
			before[s * count + i] = values ? values[s] : value_null();
	}
	for (size_t s = 0; s < states.count; s++)
		wave->columns[states.items[s].slot] = before + s * count;

	for (size_t s = 0; s < states.count; s++) {
		const Value *after =
			expr_evaluate(states.items[s].expr, arrivals->evaluator, wave, select_all(wave));
		wave->columns[states.items[s].slot] = after;
		for (size_t i = 0; i < count; i++)
			results_of(arrivals, rows[i])[s] = value_copy(&arrivals->task->arena, after[i]);
	}
	if (spec->forget) {
		Selection forgotten =
			expr_select(spec->forget, arrivals->evaluator, wave, select_all(wave));
		for (size_t i = 0; i < forgotten.count; i++)
			arrivals->turns[rows[forgotten.rows[i]]].forgets = true;
	}
	arena_reset(scratch);
}

/* Chains each key's rows, and returns the size of the first wave. */
static size_t chain_rows(Arrivals *arrivals, Selection rows, void **entries)
{
	size_t count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		uint32_t row = rows.rows[i];
		KeyState *key = entries[i];
		arrivals->turns[row] = (Turn){.key = key, .previous = key->last_row - 1, .next = NO_ROW};
		if (key->last_row)
			arrivals->turns[key->last_row - 1].next = row;
		else
			arrivals->wave[count++] = row;
		key->last_row = row + 1;
	}
	return count;
}

static void take_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	Arrivals *arrivals = context;
	for (size_t count = chain_rows(arrivals, rows, entries); count;) {
		evaluate_wave(arrivals, count);
		size_t going_on = 0;
		for (size_t i = 0; i < count; i++) {
			uint32_t row = arrivals->wave[i];
			const Turn *turn = &arrivals->turns[row];
			if (turn->next != NO_ROW) {
				arrivals->wave[going_on++] = turn->next;
			} else if (turn->forgets) {
				own_state_clear(arrivals->self, lane, turn->key);
			} else {
				turn->key->last_row = 0;
				own_state_set(arrivals->self, lane, turn->key, turn->seen,
				              results_of(arrivals, row));
			}
		}
		count = going_on;
	}
}

/* The rows that were not late, each after its key's farewell if it has one. */
static Batch *interleave(const Arrivals *arrivals, Operator *op, Selection rows)
{
	Arena *arena = &arrivals->task->arena;
	const Batch *batch = arrivals->batch;
	void **farewells = ARENA_ARRAY(arena, void *, arrivals->farewell_count);
	uint32_t *places = ARENA_ARRAY(arena, uint32_t, arrivals->farewell_count);
	uint32_t *sources = ARENA_ARRAY(arena, uint32_t, rows.count + arrivals->farewell_count);
	size_t count = 0, farewell_count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		uint32_t row = (uint32_t)selected_row(rows, i);
		if (arrivals->turns[row].farewell) {
			places[farewell_count] = (uint32_t)count;
			farewells[farewell_count++] = arrivals->turns[row].farewell;
			sources[count++] = row;
		}
		sources[count++] = row;
	}
	const Batch *last = own_state_farewells(op, arrivals->task, farewells, farewell_count);
	Batch *all = batch_gather(batch, arena, (SlotList){0}, sources, count);
	for (Slot slot = 0; slot < last->width; slot++) {
		if (!last->columns[slot] || !batch->columns[slot])
			continue;
		Value *column = batch_add_column(all, arena, slot);
		for (size_t i = 0; i < count; i++)
			column[i] = batch->columns[slot][sources[i]];
		for (size_t i = 0; i < farewell_count; i++)
			column[places[i]] = last->columns[slot][i];
	}
	return all;
}

static Key *add_keys(const StateOperator *self, Task *task, Batch *batch)
{
	ComputedList keys = self->spec->keys;
	const Value **columns = ARENA_ARRAY(&task->arena, const Value *, keys.count);
	for (size_t k = 0; k < keys.count; k++) {
		columns[k] = expr_evaluate(keys.items[k].expr, &task->evaluator, batch, select_all(batch));
		batch->columns[keys.items[k].slot] = columns[k];
	}
	return keys_make(self->store.spec.shape, columns, batch->count, &task->arena);
}

void own_state_push(Operator *op, Task *task, Batch *batch)
{
	StateOperator *self = (StateOperator *)op;
	ComputedList states = self->spec->states;
	Arena *arena = &task->arena;
	Value *timed_out = batch_add_column(batch, arena, self->spec->timed_out);
	for (size_t row = 0; row < batch->count; row++)
		timed_out[row] = value_boolean(false);
	Arrivals arrivals = {
		.self = self,
		.task = task,
		.batch = batch,
		.keys = add_keys(self, task, batch),
		.turns = ARENA_ARRAY(arena, Turn, batch->count),
		.results = ARENA_ARRAY(arena, Value, batch->count * states.count),
		.wave = ARENA_ARRAY(arena, uint32_t, batch->count),
		.evaluator = &task->evaluator,
	};
	int64_t watermark = self->by_watermark ? op->watermark : TIME_MIN;
	Selection rows = keyed_drop_late(task, batch, op->stage->time, 0, watermark);
	task->evaluator.arena = &arrivals.scratch;
	keyed_pass(&self->store, task, batch, arrivals.keys, rows, take_rows, &arrivals);
	task->evaluator.arena = arena;
	arena_free(&arrivals.scratch);

	for (size_t s = 0; s < states.count; s++) {
		Value *column = batch_add_column(batch, arena, states.items[s].slot);
		for (size_t i = 0; i < rows.count; i++)
			column[selected_row(rows, i)] = results_of(&arrivals, selected_row(rows, i))[s];
	}
	bool is_same = rows.count == batch->count && arrivals.farewell_count == 0;
	operator_push(op->next, task, is_same ? batch : interleave(&arrivals, op, rows));
}
