/*
 * --top. Rows come a window at a time, so only one window is ranked at once: its best go on when
 * the next begins, or the batch ends.
 */
#include "op/operators.h"
#include "state/ranking.h"

typedef struct TopOperator {
	Operator op;
	Gate gate;
	RowShape shape;
	Item order;
	Ranking ranking;
	int64_t start, end; /* of the window being ranked */
} TopOperator;

static void open_top(Operator *op)
{
	TopOperator *self = (TopOperator *)op;
	self->shape = (RowShape){op->stage->carried, NO_SLOT, 0};
	self->order = (Item){.expr = op->stage->top.by, .descending = true, .nulls_last = true};
	self->ranking = (Ranking){.order = {&self->order, 1}, .keep = op->stage->top.count};
}

static void close_top(Operator *op)
{
	ranking_free(&((TopOperator *)op)->ranking);
}

typedef struct Winners {
	Moment *rows;
	size_t count;
} Winners;

static void end_window(TopOperator *self, Winners *winners, Arena *arena)
{
	ranking_settle(&self->ranking);
	for (size_t i = 0; i < self->ranking.sorter.count; i++) {
		const RankedRow *ranked = sorter_thing(&self->ranking.sorter, i);
		*ARENA_PUSH(arena, winners->rows, winners->count) =
			(Moment){NO_TIME, row_copy(arena, row_bytes(ranked->row))};
	}
	ranking_clear(&self->ranking);
}

static void push_winners(TopOperator *self, Task *task, Winners winners, bool continued)
{
	Batch *batch = batch_create(&task->arena, self->op.plan->slot_count, winners.count);
	batch->continued = continued;
	rows_unpack(self->shape, winners.rows, batch, &task->arena);
	operator_push(self->op.next, task, batch);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	TopOperator *self = (TopOperator *)op;
	const TopStage *spec = &op->stage->top;
	const Value *ranks = expr_evaluate(spec->by, &task->evaluator, batch, select_all(batch));
	Winners winners = {0};
	gate_enter(&self->gate, task->ticket);
	for (size_t row = 0; row < batch->count; row++) {
		int64_t start = row_time(batch, spec->start, row), end = row_time(batch, spec->end, row);
		if (start != self->start || end != self->end)
			end_window(self, &winners, &task->arena);
		self->start = start;
		self->end = end;
		ranking_offer(&self->ranking, &ranks, self->shape, batch, row);
	}
	operator_leave(&self->gate, task, batch);
	push_winners(self, task, winners, batch->continued);
}

static void write_last_window(void *context, Task *task, size_t index)
{
	(void)index;
	Winners winners = {0};
	end_window(context, &winners, &task->arena);
	push_winners(context, task, winners, false);
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)tick, (void)error;
	TopOperator *self = (TopOperator *)op;
	if (self->ranking.sorter.count)
		crew_run(crew, 1, false, write_last_window, self);
	return true;
}

const OperatorMethods top_operator = {
	.size = sizeof(TopOperator),
	.open = open_top,
	.close = close_top,
	.push = push,
	.advance = advance,
};
