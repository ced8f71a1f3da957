#include "op/pairing.h"

enum {
	FIRST_TRY = 16
};

void pairing_start(Pairing *pairing, PairingRules rules, Operator *op, Task *task, Batch *batch)
{
	/* A pair for each row always fits, with as much again to spare. */
	size_t capacity = 2 * batch->count + BATCH_ROWS;
	*pairing = (Pairing){
		.rules = rules,
		.op = op,
		.task = task,
		.batch = batch,
		.residual = op->stage->join.residual,
		.matched = arena_zeroed(&task->arena, batch->count),
		.rows = ARENA_ARRAY(&task->arena, uint32_t, capacity),
		.held = ARENA_ARRAY(&task->arena, Moment, capacity),
		.capacity = capacity,
	};
}

static Batch *make_pairs(const Pairing *pairing, const uint32_t *rows, const Moment *held,
                         size_t count)
{
	Arena *arena = &pairing->task->arena;
	Batch *pairs = batch_gather(pairing->batch, arena, pairing->rules.slots, rows, count);
	rows_unpack(pairing->rules.held, held, pairs, arena);
	return pairs;
}

/* Whether this was the held row's first match. Other tasks may be marking it too. */
static bool mark(KeptRow *row)
{
	uint8_t match = atomic_load_explicit(&row->match, memory_order_relaxed);
	return match == ROW_UNMATCHED &&
	       atomic_compare_exchange_strong(&row->match, &match, ROW_JUST_MATCHED);
}

static inline void keep(Pairing *pairing, size_t row, Moment held)
{
	pairing->rows[pairing->sifted] = (uint32_t)row;
	pairing->held[pairing->sifted++] = held;
}

static inline void accept(Pairing *pairing, size_t row, Moment held)
{
	PairsWanted wanted = pairing->rules.wanted;
	bool is_first = !pairing->matched[row];
	bool is_fresh = pairing->rules.marks_held && mark(held.item);
	pairing->matched[row] = true;
	if (wanted == PAIRS_ALL || (wanted == PAIRS_FIRST && is_first))
		keep(pairing, row, held);
	else if (wanted == PAIRS_FRESH && is_fresh)
		keep(pairing, row, (Moment){held.time, row_copy(&pairing->copies, row_bytes(held.item))});
}

void pairing_sift(Pairing *pairing)
{
	size_t count = pairing->count - pairing->sifted;
	if (count == 0)
		return;
	Task *task = pairing->task;
	ArenaMark before = arena_mark(&task->arena);
	const uint32_t *rows = pairing->rows + pairing->sifted;
	const Moment *held = pairing->held + pairing->sifted;
	uint32_t *real = ARENA_ARRAY(&task->arena, uint32_t, count);
	Selection candidates = {real, 0};
	for (size_t i = 0; i < count; i++)
		if (held[i].item)
			real[candidates.count++] = (uint32_t)i;
	Batch *pairs = make_pairs(pairing, rows, held, count);
	Selection passed = expr_select(pairing->residual, &task->evaluator, pairs, candidates);
	for (size_t i = 0, next = 0; i < count; i++) {
		if (next < passed.count && passed.rows[next] == i) {
			accept(pairing, rows[i], held[i]);
			next++;
		} else if (!held[i].item && !pairing->matched[rows[i]]) {
			keep(pairing, rows[i], held[i]);
		}
	}
	pairing->count = pairing->sifted;
	arena_rewind(&task->arena, before);
}

static void make_room(Pairing *pairing)
{
	pairing_sift(pairing);
	if (pairing->count <= pairing->capacity / 2)
		return;
	Task *task = pairing->task;
	ArenaMark before = arena_mark(&task->arena);
	Batch *pairs = make_pairs(pairing, pairing->rows, pairing->held, pairing->count);
	pairs->continued = true;
	operator_push(pairing->op->next, task, pairs);
	arena_rewind(&task->arena, before);
	arena_reset(&pairing->copies);
	pairing->count = pairing->sifted = 0;
}

static inline void add(Pairing *pairing, size_t row, Moment held)
{
	if (pairing->count == pairing->capacity)
		make_room(pairing);
	if (pairing->residual) {
		pairing->rows[pairing->count] = (uint32_t)row;
		pairing->held[pairing->count++] = held;
		return;
	}
	if (held.item)
		accept(pairing, row, held);
	else
		keep(pairing, row, held);
	pairing->count = pairing->sifted;
}

bool pairing_offer(Pairing *pairing, size_t row, Moment held)
{
	add(pairing, row, held);
	if (pairing->rules.wanted == PAIRS_ALL || pairing->rules.wanted == PAIRS_FRESH)
		return true;
	/* One match is enough, so look for it each time the candidates have doubled. */
	size_t offered = ++pairing->offered;
	if (offered >= FIRST_TRY && (offered & (offered - 1)) == 0)
		pairing_sift(pairing);
	return !pairing->matched[row];
}

void pairing_end_row(Pairing *pairing, size_t row)
{
	pairing->offered = 0;
	if (pairing->rules.writes_unmatched && !pairing->matched[row])
		add(pairing, row, (Moment){NO_TIME, NULL});
}

static bool has_each_row_once(const Pairing *pairing)
{
	if (pairing->count != pairing->batch->count)
		return false;
	uint32_t differing = 0;
	for (size_t i = 0; i < pairing->count; i++)
		differing |= pairing->rows[i] ^ (uint32_t)i;
	return !differing;
}

Batch *pairing_finish(Pairing *pairing)
{
	pairing_sift(pairing);
	Arena *arena = &pairing->task->arena;
	for (size_t i = 0; pairing->rules.wanted == PAIRS_FRESH && i < pairing->count; i++)
		pairing->held[i].item = row_copy(arena, row_bytes(pairing->held[i].item));
	arena_free(&pairing->copies);
	if (!has_each_row_once(pairing))
		return make_pairs(pairing, pairing->rows, pairing->held, pairing->count);
	rows_unpack(pairing->rules.held, pairing->held, pairing->batch, arena);
	return pairing->batch;
}

Selection pairing_with_keys(KeyShape shape, const Key *keys, Selection rows, Arena *arena)
{
	uint32_t *kept = ARENA_ARRAY(arena, uint32_t, rows.count);
	size_t count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		kept[count] = (uint32_t)selected_row(rows, i);
		count += !key_has_null(shape, keys[kept[count]]);
	}
	return (Selection){kept, count};
}
