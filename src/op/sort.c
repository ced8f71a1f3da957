/* --order-by: holds rows until the input ends, or in complete mode until the batch does. */
#include "op/operators.h"
#include "state/ranking.h"

/* Checkpoints hold these numbers. */
typedef enum SortRecord {
	RECORD_CLEARED,
	RECORD_ROW, /* its ranks, then the row */
} SortRecord;

typedef struct SortOperator {
	Operator op;
	Gate gate;
	RowShape shape;
	Ranking ranking;
	size_t saved; /* how many rows the checkpoint holds */
} SortOperator;

static void open_sort(Operator *op)
{
	SortOperator *self = (SortOperator *)op;
	self->shape = (RowShape){op->stage->carried, NO_SLOT, 0};
	self->ranking = (Ranking){.order = op->stage->sort.keys, .keep = op->stage->sort.keep};
}

static void close_sort(Operator *op)
{
	ranking_free(&((SortOperator *)op)->ranking);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	SortOperator *self = (SortOperator *)op;
	ItemList order = self->ranking.order;
	const Value **ranks = ARENA_ARRAY(&task->arena, const Value *, order.count);
	for (size_t i = 0; i < order.count; i++)
		ranks[i] = expr_evaluate(order.items[i].expr, &task->evaluator, batch, select_all(batch));
	gate_enter(&self->gate, task->ticket);
	for (size_t row = 0; row < batch->count; row++)
		ranking_offer(&self->ranking, ranks, self->shape, batch, row);
	operator_leave(&self->gate, task, batch);
}

static Batch *make_rows(Operator *op, Task *task, void **rows, size_t count)
{
	Batch *batch = batch_create(&task->arena, op->plan->slot_count, count);
	ranking_unpack(((SortOperator *)op)->shape, rows, batch, &task->arena);
	return batch;
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	SortOperator *self = (SortOperator *)op;
	if (op->stage->mode != MODE_COMPLETE && !tick->closing) {
		/* Rows of any time are still to come from here. */
		tick->watermark = TIME_MIN;
		return true;
	}
	ranking_settle(&self->ranking);
	operator_emit(op, crew, &self->ranking.sorter, 1, make_rows);
	ranking_clear(&self->ranking);
	return true;
}

static void save(Operator *op, RecordSink sink, bool everything)
{
	SortOperator *self = (SortOperator *)op;
	Ranking *ranking = &self->ranking;
	if (!everything && ranking->unchanged < self->saved)
		sink.put(sink.context, (Text){(char[]){RECORD_CLEARED}, 1});
	Buffer record = {0};
	for (size_t i = everything ? 0 : ranking->unchanged; i < ranking->sorter.count; i++) {
		const RankedRow *ranked = sorter_thing(&ranking->sorter, i);
		record.size = 0;
		pack_unsigned(&record, RECORD_ROW);
		buffer_add(&record, ranked->ranks);
		row_save(self->shape, row_bytes(ranked->row), &record);
		sink.put(sink.context, buffer_text(&record));
	}
	buffer_free(&record);
	self->saved = ranking->unchanged = ranking->sorter.count;
}

static void load_row(SortOperator *self, PartMap parts, Unpacker *in)
{
	Arena arena = {0};
	const char *start = in->rest.bytes;
	for (size_t i = 0; i < self->ranking.order.count; i++)
		value_unpack(in, &arena);
	Text ranks = text_between(start, in->rest.bytes);
	Buffer row = {0};
	row_load(self->shape, parts, in, &row);
	if (!in->broken)
		ranking_add_packed(&self->ranking, ranks, buffer_text(&row));
	buffer_free(&row);
	arena_free(&arena);
}

static bool load(Operator *op, PartMap parts, Text record)
{
	SortOperator *self = (SortOperator *)op;
	Unpacker in = {.rest = record};
	uint64_t kind = unpack_unsigned(&in);
	if (kind == RECORD_ROW)
		load_row(self, parts, &in);
	else
		ranking_clear(&self->ranking);
	self->saved = self->ranking.unchanged = self->ranking.sorter.count;
	return kind <= RECORD_ROW && !in.broken && in.rest.size == 0;
}

static StateSize measure(const Operator *op)
{
	const Ranking *ranking = &((const SortOperator *)op)->ranking;
	return (StateSize){ranking->sorter.count, ranking_size(ranking)};
}

const OperatorMethods sort_operator = {
	.size = sizeof(SortOperator),
	.open = open_sort,
	.close = close_sort,
	.push = push,
	.advance = advance,
	.save = save,
	.load = load,
	.measure = measure,
};
