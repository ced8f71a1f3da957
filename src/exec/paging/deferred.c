#include "exec/paging/deferred.h"

#include "format/writer.h"
#include "state/row.h"
#include "util/budget.h"

enum {
	SLICE_SIZE = 512 << 10, /* so that the state of a slice's keys stays in the cache */
	SLICES_PER_WORKER = 4,
	SHARE_IN_MEMORY = 32, /* of the budget: so much waits without a file */
};

/* --rejects shows a row's record as it was read, and -o raw writes it so. */
static bool needs_raw_records(const Plan *plan)
{
	for (size_t i = 0; i < plan->output_count; i++) {
		const char *format = plan->outputs[i].query->format;
		const WriterMethods *writer = format ? writer_find(format) : NULL;
		if (plan->outputs[i].passes_records && writer && writer->syntax == FORMAT_TEXT)
			return true;
	}
	return plan->query->rejects;
}

void deferred_init(Deferred *self, Operator *op, const PageMap *map, unsigned workers)
{
	*self = (Deferred){.op = op, .map = map, .workers = workers};
	self->runs = runs_create(budget_bytes() / SHARE_IN_MEMORY);
	stamp_sources_init(&self->sources, needs_raw_records(op->plan));
}

void deferred_drop_records(Deferred *self)
{
	runs_destroy(self->runs);
	self->runs = NULL;
	run_builder_free(&self->builder);
}

void deferred_free(Deferred *self)
{
	deferred_drop_records(self);
	stamp_sources_free(&self->sources);
	arena_free(&self->arena);
}

static bool continues_segment(const Deferred *self, Segment next)
{
	const Segment *last = self->segment_count ? &self->segments[self->segment_count - 1] : NULL;
	return last && next.kind == last->kind && next.kind != SEGMENT_KEYLESS &&
	       next.parts.indexes == last->parts.indexes && next.port == last->port &&
	       memcmp(next.has_ended, last->has_ended, sizeof next.has_ended) == 0;
}

static bool store_run(Deferred *self, Error *error)
{
	return runs_add(self->runs, (unsigned)self->segment_count - 1, &self->builder, error);
}

static bool enter_segment(Deferred *self, Segment segment, Error *error)
{
	if (continues_segment(self, segment))
		return true;
	bool ok = store_run(self, error);
	*ARENA_PUSH(&self->arena, self->segments, self->segment_count) = segment;
	return ok;
}

static bool add(Deferred *self, Segment segment, RunRecord record, Error *error)
{
	if (!enter_segment(self, segment, error))
		return false;
	run_builder_add(&self->builder, record);
	return !run_builder_is_full(&self->builder, self->workers) || store_run(self, error);
}

bool deferred_add_state(Deferred *self, PartMap parts, const KeyPlace *place, Text record,
                        Error *error)
{
	if (!place) {
		Segment keyless = {SEGMENT_KEYLESS, parts, .keyless = arena_copy(&self->arena, record)};
		return enter_segment(self, keyless, error);
	}
	PageAddress address = page_map_address(self->map, place->key, place->pane);
	return add(self, (Segment){SEGMENT_STATE, .parts = parts},
	           (RunRecord){page_address_text(&address), record}, error);
}

bool deferred_add_visit(Deferred *self, Text address, Error *error)
{
	return add(self, (Segment){.kind = SEGMENT_VISITS}, (RunRecord){address, text_of("")}, error);
}

uint64_t deferred_number_rows(Deferred *self, const RecordBatch *batch)
{
	if (batch->count)
		stamp_sources_add_batch(&self->sources, self->row_count);
	self->row_count += batch->count;
	return self->row_count - batch->count;
}

static void pack_rows(Deferred *self, Task *task, Port port, RecordBatch *batch, uint64_t number,
                      RunBuilder *out)
{
	RowPlaces places = operator_place_rows(self->op, port, task, batch);
	RowShape shape = {self->op->node->received[port], NO_SLOT, 0};
	Stamper stamper = {.sources = &self->sources, .task = task};
	Buffer body = {0};
	for (size_t row = 0; row < batch->count; row++) {
		PageAddress address =
			page_map_address(self->map, places.keys[row], places.panes ? places.panes[row] : 0);
		body.size = 0;
		pack_unsigned(&body, number + row);
		stamp_pack(&stamper, record_batch_origin(batch, row), &body);
		row_pack(shape, batch, row, &body);
		run_builder_add(out, (RunRecord){page_address_text(&address), buffer_text(&body)});
	}
	buffer_free(&body);
}

/* A full builder is taken away, so that it can be sorted and written outside the lock. */
bool deferred_add_rows(Deferred *self, OrderedLock *lock, Task *task, Port port, RecordBatch *batch,
                       uint64_t first_number)
{
	RunBuilder packed = {0};
	if (batch->count)
		pack_rows(self, task, port, batch, first_number, &packed);
	Segment segment = {.kind = SEGMENT_ROWS, .port = port};
	memcpy(segment.has_ended, self->op->has_ended, sizeof segment.has_ended);

	task_acquire(task, lock);
	bool ok = !packed.count || enter_segment(self, segment, &task->failure);
	run_builder_move(&self->builder, &packed);
	RunBuilder full = {0};
	SortedRun *run = NULL;
	if (ok && run_builder_is_full(&self->builder, self->workers)) {
		run = runs_begin(self->runs, (unsigned)self->segment_count - 1);
		full = self->builder;
		self->builder = (RunBuilder){0};
	}
	operator_release(lock, task, batch);
	run_builder_free(&packed);
	return ok && (!run || runs_fill(self->runs, run, &full, &task->failure));
}

bool deferred_cut(Deferred *self, RunSlices *slices, Error *error)
{
	SliceRules rules = {SLICE_SIZE, true, SLICES_PER_WORKER * self->workers};
	return store_run(self, error) && runs_reduce(self->runs, self->workers, error) &&
	       runs_cut(self->runs, rules, slices, error);
}
