#include "op/operator.h"

typedef struct Emission {
	Operator *op;
	Slices slices;
	RowMaker *make;
} Emission;

static void emit_slice(void *context, Task *task, size_t slice)
{
	Emission *emission = context;
	size_t count;
	void **things = slices_merge(&emission->slices, slice, &count, &task->arena);
	operator_push(emission->op->next, task, emission->make(emission->op, task, things, count));
}

void operator_emit(Operator *op, Crew *crew, const Sorter *runs, size_t run_count, RowMaker *make)
{
	size_t total = 0;
	for (size_t run = 0; run < run_count; run++)
		total += runs[run].count;
	if (total == 0)
		return;
	Emission emission = {.op = op, .make = make};
	slices_cut(&emission.slices, runs, run_count, BATCH_ROWS);
	crew_run(crew, emission.slices.count, true, emit_slice, &emission);
	slices_free(&emission.slices);
}

void operator_add_keys(Batch *batch, ComputedList slots, KeyCursor *keys, Arena *arena)
{
	for (size_t k = 0; k < slots.count; k++) {
		Value *column = batch_add_column(batch, arena, slots.items[k].slot);
		for (size_t row = 0; row < batch->count; row++)
			column[row] = key_take_value(&keys[row], arena);
	}
}

Key *operator_keys(KeyShape shape, const Expr *const *exprs, Task *task, const Batch *batch)
{
	const Value **columns = ARENA_ARRAY(&task->arena, const Value *, shape.columns);
	for (size_t c = 0; c < shape.columns; c++)
		columns[c] = expr_evaluate(exprs[c], &task->evaluator, batch, select_all(batch));
	return keys_make(shape, columns, batch->count, &task->arena);
}
