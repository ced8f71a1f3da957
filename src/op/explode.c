/* --explode: a row for each element of an array. */
#include "data/json.h"
#include "op/operators.h"

static Value open_array(Operator *op, Task *task, const Batch *batch, size_t row, Value value)
{
	Value array = json_open(value, &task->arena);
	if (array.type == VALUE_ARRAY)
		return array;
	if (!value_is_null(array))
		problem_add(&task->problems, PROBLEM_VALUE, batch_origin(batch, row),
		            "%s: the value is not an array; split(TEXT, ',') makes one", op->stage->title);
	return value_of_items(VALUE_ARRAY, NULL, 0);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	const Stage *stage = op->stage;
	const Value *values =
		expr_evaluate(stage->explode.expr, &task->evaluator, batch, select_all(batch));
	Value *arrays = ARENA_ARRAY(&task->arena, Value, batch->count);
	size_t total = 0;
	for (size_t row = 0; row < batch->count; row++) {
		arrays[row] = open_array(op, task, batch, row, values[row]);
		total += arrays[row].size;
	}

	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, total);
	Value *elements = ARENA_ARRAY(&task->arena, Value, total);
	for (size_t row = 0, at = 0; row < batch->count; row++) {
		for (size_t i = 0; i < arrays[row].size; i++, at++) {
			rows[at] = (uint32_t)row;
			elements[at] = arrays[row].items[i];
		}
	}
	Batch *exploded = batch_gather(batch, &task->arena, stage->carried, rows, total);
	exploded->columns[stage->explode.slot] = elements;
	operator_push(op->next, task, exploded);
}

const OperatorMethods explode_operator = {.push = push};
