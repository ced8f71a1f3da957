/* --limit: so many rows in all, or in complete mode so many of each batch. */
#include "op/operators.h"

typedef struct LimitOperator {
	Operator op;
	Gate gate;
	uint64_t passed, saved;
} LimitOperator;

static void count_passed(LimitOperator *self, uint64_t passed)
{
	const Stage *stage = self->op.stage;
	self->passed = passed;
	if (passed >= stage->limit && stage->mode != MODE_COMPLETE)
		self->op.exhausted = true;
}

static void push(Operator *op, Task *task, Batch *batch)
{
	LimitOperator *self = (LimitOperator *)op;
	gate_enter(&self->gate, task->ticket);
	uint64_t room = op->stage->limit - LESSER(self->passed, op->stage->limit);
	Batch first = *batch;
	first.count = LESSER(batch->count, room);
	count_passed(self, self->passed + first.count);
	operator_leave(&self->gate, task, batch);
	operator_push(op->next, task, &first);
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)crew, (void)tick, (void)error;
	if (op->stage->mode == MODE_COMPLETE)
		((LimitOperator *)op)->passed = 0;
	return true;
}

static void save(Operator *op, RecordSink sink, bool everything)
{
	LimitOperator *self = (LimitOperator *)op;
	if (self->passed == (everything ? 0 : self->saved))
		return;
	char record[PACKED_INTEGER_SIZE];
	sink.put(sink.context, text_between(record, pack_unsigned_at(record, self->passed)));
	self->saved = self->passed;
}

static bool load(Operator *op, PartMap parts, Text record)
{
	(void)parts;
	LimitOperator *self = (LimitOperator *)op;
	Unpacker in = {.rest = record};
	count_passed(self, self->saved = unpack_unsigned(&in));
	return !in.broken && in.rest.size == 0;
}

const OperatorMethods limit_operator = {
	.size = sizeof(LimitOperator),
	.push = push,
	.advance = advance,
	.save = save,
	.load = load,
};
