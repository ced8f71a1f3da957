/*
 * Candidate pairs are collected in two arrays. If the condition has a residual, they are filtered
 * by it many at a time, and the pairs that pass move to the front. Without one, each is decided at
 * once.
 */
#include "exec/join_output.h"

enum {
	FIRST_TRY = 16,
	/* Pairs are sent on after this many candidates at most, as they may fill a limit. */
	LONGEST_WAIT = 1 << 20
};

/* Once a full --limit would drop the pairs, only the matches that are saved need be found. */
static void check_limit(JoinOutput *output)
{
	output->stopped |= output->task->stopped;
	if (!operator_output_is_unwanted(output->op))
		return;
	if (!output->rules.saves_matches)
		output->stopped = true;
	else if (!output->rules.marks_held)
		output->rules.wanted = PAIRS_NONE;
}

void join_output_start(JoinOutput *output, JoinOutputRules rules, Operator *op, Task *task,
                       RecordBatch *batch)
{
	/* There is room for two pairs a row, so most batches need no early send. */
	size_t capacity = 2 * batch->count + RECORD_BATCH_ROWS;
	*output = (JoinOutput){
		.rules = rules,
		.op = op,
		.task = task,
		.batch = batch,
		.residual = op->node->join.residual,
		.matched = arena_zeroed(&task->arena, batch->count),
		.rows = ARENA_ARRAY(&task->arena, uint32_t, capacity),
		.held = ARENA_ARRAY(&task->arena, TimeIndexEntry, capacity),
		.capacity = capacity,
	};
	check_limit(output);
}

static RecordBatch *make_pairs(const JoinOutput *output, const uint32_t *rows,
                               const TimeIndexEntry *held, size_t count)
{
	Arena *arena = &output->task->arena;
	RecordBatch *pairs =
		record_batch_gather(output->batch, arena, output->rules.slots, rows, count);
	rows_unpack(output->rules.held, held, pairs, arena);
	return pairs;
}

/* Returns whether this is the held row's first match. Other tasks may be matching it too. */
static bool note_match(KeptRow *row)
{
	uint8_t match = atomic_load_explicit(&row->match, memory_order_relaxed);
	return match == ROW_UNMATCHED &&
	       atomic_compare_exchange_strong(&row->match, &match, ROW_JUST_MATCHED);
}

static inline void keep(JoinOutput *output, size_t row, TimeIndexEntry held)
{
	output->rows[output->sifted] = (uint32_t)row;
	output->held[output->sifted++] = held;
}

static inline void accept(JoinOutput *output, size_t row, TimeIndexEntry held)
{
	PairsWanted wanted = output->rules.wanted;
	bool is_first = !output->matched[row];
	bool is_fresh = output->rules.marks_held && note_match(held.item);
	output->matched[row] = true;
	if (wanted == PAIRS_ALL || (wanted == PAIRS_FIRST && is_first))
		keep(output, row, held);
	else if (wanted == PAIRS_FRESH && is_fresh && !output->rules.drops_fresh)
		keep(output, row,
		     (TimeIndexEntry){held.time, row_copy(&output->copies, row_bytes(held.item))});
}

/* Returns the candidates as a batch, and sets *passed to those of them that are pairs. */
static RecordBatch *sift(JoinOutput *output, Selection *passed)
{
	size_t count = output->count - output->sifted;
	Task *task = output->task;
	const uint32_t *rows = output->rows + output->sifted;
	const TimeIndexEntry *held = output->held + output->sifted;
	uint32_t *real = ARENA_ARRAY(&task->arena, uint32_t, count);
	Selection candidates = {real, 0};
	for (size_t i = 0; i < count; i++)
		if (held[i].item)
			real[candidates.count++] = (uint32_t)i;
	RecordBatch *pairs = make_pairs(output, rows, held, count);
	*passed = expr_select(output->residual, &task->evaluator, pairs, candidates);
	for (size_t i = 0, next = 0; i < count; i++) {
		if (next < passed->count && passed->rows[next] == i) {
			accept(output, rows[i], held[i]);
			next++;
		} else if (!held[i].item && !output->matched[rows[i]]) {
			keep(output, rows[i], held[i]);
		}
	}
	output->count = output->sifted;
	output->tried += count;
	return pairs;
}

void join_output_sift(JoinOutput *output)
{
	if (output->count == output->sifted)
		return;
	ArenaMark before = arena_mark(&output->task->arena);
	sift(output, &(Selection){0});
	arena_rewind(&output->task->arena, before);
}

static void send_pairs(JoinOutput *output)
{
	Task *task = output->task;
	ArenaMark before = arena_mark(&task->arena);
	RecordBatch *pairs = make_pairs(output, output->rows, output->held, output->count);
	pairs->continued = true;
	operator_send(output->op, task, pairs);
	arena_rewind(&task->arena, before);
	arena_reset(&output->copies);
	output->count = output->sifted = output->tried = 0;
}

static void make_room(JoinOutput *output)
{
	join_output_sift(output);
	bool is_overdue = output->tried >= LONGEST_WAIT && operator_leads_to_limit(output->op);
	if (output->count > output->capacity / 2 || (output->count && is_overdue))
		send_pairs(output);
	check_limit(output);
}

static inline void add(JoinOutput *output, size_t row, TimeIndexEntry held)
{
	if (output->count == output->capacity)
		make_room(output);
	if (output->residual) {
		output->rows[output->count] = (uint32_t)row;
		output->held[output->count++] = held;
		return;
	}
	if (held.item)
		accept(output, row, held);
	else
		keep(output, row, held);
	output->count = output->sifted;
}

bool join_output_offer(JoinOutput *output, size_t row, TimeIndexEntry held)
{
	add(output, row, held);
	if (output->rules.wanted == PAIRS_ALL || output->rules.wanted == PAIRS_FRESH)
		return !output->stopped;
	/* One match is enough, so look for it each time the candidates have doubled. */
	size_t offered = ++output->offered;
	if (offered >= FIRST_TRY && (offered & (offered - 1)) == 0)
		make_room(output);
	return !output->matched[row] && !output->stopped;
}

void join_output_end_row(JoinOutput *output, size_t row)
{
	output->offered = 0;
	if (output->rules.writes_unmatched && !output->matched[row])
		add(output, row, (TimeIndexEntry){NO_TIME, NULL});
}

static bool has_each_row_once(const JoinOutput *output)
{
	if (output->count != output->batch->count)
		return false;
	uint32_t differing = 0;
	for (size_t i = 0; i < output->count; i++)
		differing |= output->rows[i] ^ (uint32_t)i;
	return !differing;
}

/* Where the pairs are just the candidates that pass, their held rows are unpacked only once. */
static RecordBatch *finish_in_one_sift(JoinOutput *output)
{
	Arena *arena = &output->task->arena;
	Selection passed;
	RecordBatch *candidates = sift(output, &passed);
	if (passed.count == candidates->count)
		return candidates;
	SlotList filled = {ARENA_ARRAY(arena, Slot, candidates->width), 0};
	for (Slot slot = 0; slot < candidates->width; slot++)
		if (candidates->columns[slot])
			filled.slots[filled.count++] = slot;
	return record_batch_gather(candidates, arena, filled, passed.rows, passed.count);
}

RecordBatch *join_output_finish(JoinOutput *output)
{
	if (output->count && !output->sifted && output->rules.wanted == PAIRS_ALL &&
	    !output->rules.writes_unmatched)
		return finish_in_one_sift(output);
	join_output_sift(output);
	Arena *arena = &output->task->arena;
	for (size_t i = 0; output->rules.wanted == PAIRS_FRESH && i < output->count; i++)
		output->held[i].item = row_copy(arena, row_bytes(output->held[i].item));
	arena_free(&output->copies);
	if (!has_each_row_once(output))
		return make_pairs(output, output->rows, output->held, output->count);
	rows_unpack(output->rules.held, output->held, output->batch, arena);
	return output->batch;
}

Selection join_output_with_keys(KeyShape shape, const Key *keys, Selection rows, Arena *arena)
{
	uint32_t *kept = ARENA_ARRAY(arena, uint32_t, rows.count);
	size_t count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		kept[count] = (uint32_t)selected_row(rows, i);
		count += !key_has_null(shape, keys[kept[count]]);
	}
	return (Selection){kept, count};
}
