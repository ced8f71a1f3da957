/*
 * A task packs its rows and their sort keys by itself, and takes the lock only to append them. The
 * task that fills a run sorts it after it has ended, or at least let the next one in.
 */
#include "exec/holder.h"

#include "expr/functions/text_order.h"

void holder_open(Holder *self, ItemList order, uint64_t keep)
{
	RowShape shape = {self->op.node->carried, NO_SLOT, 0};
	held_rows_init(&self->rows, (HeldRowsSpec){shape, order, keep, operator_is_durable(&self->op)});
}

void holder_close(Operator *op)
{
	held_rows_free(&((Holder *)op)->rows);
	row_packer_free(&((Holder *)op)->loading);
}

/* Earlier tasks may still be storing their runs, and one that failed has left its run unfilled. */
static bool thin_out(HeldRows *rows, Task *task)
{
	if (rows->runs)
		task_await_earlier(task);
	return task_is_cancelled(task) || held_rows_thin_out(rows, &task->failure);
}

static bool store_run(void *pending, Error *error)
{
	return held_rows_store(pending, error);
}

bool holder_push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	Holder *self = (Holder *)op;
	HeldRows *rows = &self->rows;
	ItemList order = rows->spec.order;
	const Value **ranks = ARENA_ARRAY(&task->arena, const Value *, order.count);
	for (size_t i = 0; i < order.count; i++) {
		const Expr *key = order.items[i].expr;
		ranks[i] = expr_evaluate(key, &task->evaluator, batch, select_all(batch));
		text_order_check(key, ranks[i], select_all(batch), &task->evaluator, batch);
	}
	RowPacker packer = {0};
	held_rows_pack(rows, &packer, ranks, batch, 0, batch->count);

	task_acquire(task, &self->lock);
	held_rows_add(rows, &packer);
	bool ok = !held_rows_has_surplus(rows) || thin_out(rows, task);
	PendingRun pending = ok ? held_rows_begin_run(rows, task->pool->size) : (PendingRun){0};
	if (ok)
		operator_release(&self->lock, task, batch);
	row_packer_free(&packer);
	/* thin_out counts on the runs of the tasks that have ended. */
	if (!pending.run || rows->spec.keep)
		return ok && held_rows_store(&pending, &task->failure);
	PendingRun *put_off = ARENA_NEW(&task->arena, PendingRun);
	*put_off = pending;
	task_add_chore(task, store_run, put_off);
	return true;
}

typedef struct Sending {
	Holder *holder;
	RunSlices slices;
} Sending;

static void send_slice(void *context, Task *task, size_t slice)
{
	const Sending *sending = context;
	Operator *op = &sending->holder->op;
	size_t count = 0;
	const Text *rows = NULL;
	if (!operator_output_is_unwanted(op) && !task_is_cancelled(task)) {
		rows = held_rows_read(&sending->holder->rows, sending->slices.items[slice], &count,
		                      &task->arena, &task->failure);
		if (!rows) {
			operator_fail(op, task);
			return;
		}
	}
	RecordBatch *batch = record_batch_create(&task->arena, op->plan->slot_count, count);
	rows_unpack_texts(op->node->carried, rows, batch, &task->arena);
	operator_send(op, task, batch);
}

bool holder_send(Holder *self, WorkerPool *pool, Error *error)
{
	if (self->rows.count == 0 || operator_output_is_unwanted(&self->op))
		return true;
	Sending sending = {.holder = self};
	if (!held_rows_cut(&self->rows, pool->size, &sending.slices, error))
		return false;
	worker_pool_run_round(pool, sending.slices.count, true, send_slice, &sending);
	return true;
}

typedef struct Saving {
	RowShape shape;
	Text prefix;
	RecordSink sink;
	Buffer record;
} Saving;

static void save_row(void *context, HeldRow row)
{
	Saving *saving = context;
	saving->record.size = 0;
	buffer_add(&saving->record, saving->prefix);
	buffer_add(&saving->record, row.ranks);
	row_save(saving->shape, row.packed, &saving->record);
	saving->sink.put(saving->sink.context, buffer_text(&saving->record));
}

bool holder_save(Holder *self, Text prefix, RecordSink sink, bool everything, Error *error)
{
	Saving saving = {self->rows.spec.shape, prefix, sink, {0}};
	bool ok = held_rows_save(&self->rows, everything, (HeldRowSink){save_row, &saving}, error);
	buffer_free(&saving.record);
	return ok;
}

/* Loading can report only damage, so a temporary file that fails ends the run as a region does. */
bool holder_load(Holder *self, PartMap parts, Text record)
{
	Unpacker in = {.rest = record};
	held_rows_pack_saved(&self->rows, &self->loading, parts, &in);
	if (in.broken || in.rest.size)
		return false;
	Error error;
	held_rows_add(&self->rows, &self->loading);
	if (!held_rows_tidy(&self->rows, &error))
		memory_fail(error.message);
	return true;
}

/* The checkpoint has these rows already. If some were thinned out, the next run does that again. */
void holder_loaded(Operator *op)
{
	Error error;
	if (!held_rows_save(&((Holder *)op)->rows, false, (HeldRowSink){0}, &error))
		memory_fail(error.message);
}

StateSize held_rows_measure(const HeldRows *rows)
{
	StateSize size = {rows->count, run_builder_size(&rows->builder), 0};
	if (rows->runs) {
		size.bytes += runs_bytes_in_memory(rows->runs);
		size.bytes_on_disk = runs_bytes_on_disk(rows->runs);
	}
	return size;
}

StateSize holder_measure(const Operator *op)
{
	return held_rows_measure(&((const Holder *)op)->rows);
}
