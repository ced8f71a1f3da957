/*
 * A row is one record of sorted runs: its sort key, and then its ranks and its values. A run's tag
 * says whether its rows have been saved.
 *
 * If only some rows are wanted, twice as many are collected, and then the worse half is dropped.
 * The last row kept sets a cutoff, which refuses most later rows in one comparison.
 */
#include "state/held_rows.h"

#include "util/budget.h"

enum {
	LEAST_PILE = 256,
	SLICE_SIZE = 128 << 10,
	SMALLEST_RUN = 4 << 20, /* it is sorted in the cache */
	RUNS_BEFORE_GROWING = 32,
	SHARE_IN_MEMORY = 32, /* of the budget: so much stays in memory, even if that is tight */
};

typedef enum RunTag {
	RUN_NEW,
	RUN_SAVED,
} RunTag;

static HeldRow row_of(RunRecord record)
{
	Text ranks = packed_text(record.body.bytes);
	return (HeldRow){ranks,
	                 text_between(ranks.bytes + ranks.size, record.body.bytes + record.body.size)};
}

void held_rows_init(HeldRows *self, HeldRowsSpec spec)
{
	*self = (HeldRows){.spec = spec, .cutoff_lock = PTHREAD_MUTEX_INITIALIZER};
}

static void set_cutoff(HeldRows *self, Text key, Text ranks)
{
	pthread_mutex_lock(&self->cutoff_lock);
	self->cutoff_key.size = self->cutoff_ranks.size = 0;
	buffer_add(&self->cutoff_key, key);
	buffer_add(&self->cutoff_ranks, ranks);
	pthread_mutex_unlock(&self->cutoff_lock);
}

/* Leaves the builder and the runs to the caller. */
static void forget_rows(HeldRows *self)
{
	self->has_dropped |= self->count > 0;
	self->count = 0;
	self->builder = (RunBuilder){0};
	self->runs = NULL;
}

void held_rows_clear(HeldRows *self)
{
	run_builder_free(&self->builder);
	runs_destroy(self->runs);
	forget_rows(self);
	set_cutoff(self, text_of(""), text_of(""));
}

void held_rows_free(HeldRows *self)
{
	held_rows_clear(self);
	buffer_free(&self->cutoff_key);
	buffer_free(&self->cutoff_ranks);
}

/* Packing */

void row_packer_free(RowPacker *packer)
{
	run_builder_free(&packer->rows);
	sorter_free(&packer->keys);
	buffer_free(&packer->ranks);
	buffer_free(&packer->body);
}

static void pack_rank(const HeldRowsSpec *spec, RowPacker *packer, size_t term, Value rank)
{
	const Item *item = &spec->order.items[term];
	sorter_by_value(&packer->keys, rank, item->descending, item->nulls_last);
	if (spec->is_saved || spec->keep)
		value_pack(&packer->ranks, rank);
}

/* Call it after the ranks. The row's values are added to what it returns. */
static Buffer *start_body(RowPacker *packer)
{
	pack_text(&packer->body, buffer_text(&packer->ranks));
	return &packer->body;
}

static void end_row(RowPacker *packer)
{
	run_builder_add(&packer->rows,
	                (RunRecord){buffer_text(&packer->keys.sort_key), buffer_text(&packer->body)});
	packer->keys.sort_key.size = packer->ranks.size = packer->body.size = 0;
}

/* Gives the cutoff's first rank, if there is a cutoff. */
static bool copy_cutoff(HeldRows *self, Value *cutoff, Arena *arena)
{
	pthread_mutex_lock(&self->cutoff_lock);
	Text ranks = buffer_text(&self->cutoff_ranks);
	if (ranks.size)
		*cutoff = value_unpack(&(Unpacker){.rest = arena_copy(arena, ranks)}, arena);
	pthread_mutex_unlock(&self->cutoff_lock);
	return ranks.size > 0;
}

static bool misses_cutoff(ItemList order, Value rank, Value cutoff)
{
	if (value_is_null(rank) != value_is_null(cutoff))
		return value_is_null(rank) == order.items[0].nulls_last;
	int difference = value_compare(rank, cutoff);
	return difference == 0 ? order.count == 1 : (difference < 0) == order.items[0].descending;
}

void held_rows_pack(HeldRows *self, RowPacker *packer, const Value *const *ranks,
                    const RecordBatch *batch, size_t from, size_t until)
{
	const HeldRowsSpec spec = self->spec;
	Value cutoff = value_null();
	bool has_cutoff = spec.keep && copy_cutoff(self, &cutoff, &packer->keys.arena);
	for (size_t row = from; row < until; row++) {
		if (has_cutoff && misses_cutoff(spec.order, ranks[0][row], cutoff))
			continue;
		for (size_t term = 0; term < spec.order.count; term++)
			pack_rank(&spec, packer, term, ranks[term][row]);
		row_pack(spec.shape, batch, row, start_body(packer));
		end_row(packer);
	}
	sorter_clear(&packer->keys);
}

void held_rows_pack_saved(HeldRows *self, RowPacker *packer, PartMap parts, Unpacker *in)
{
	for (size_t term = 0; term < self->spec.order.count; term++) {
		Value rank = value_unpack(in, &packer->keys.arena);
		pack_rank(&self->spec, packer, term, in->broken ? value_null() : rank);
	}
	row_load(self->spec.shape, parts, in, start_body(packer));
	end_row(packer);
	sorter_clear(&packer->keys);
}

/* Adding */

/* The packer may have gone by an older cutoff. What is held must not depend on such timing. */
void held_rows_add(HeldRows *self, RowPacker *packer)
{
	size_t before = self->builder.count;
	Text cutoff = buffer_text(&self->cutoff_key);
	if (!cutoff.size)
		run_builder_move(&self->builder, &packer->rows);
	for (Unpacker in = {.rest = buffer_text(&packer->rows.records)}; cutoff.size && in.rest.size;) {
		RunRecord record = run_take_record(&in);
		if (text_compare(record.key, cutoff) < 0)
			run_builder_add(&self->builder, record);
	}
	self->count += self->builder.count - before;
	packer->rows.records.size = packer->rows.count = 0;
}

static PendingRun begin_run(HeldRows *self)
{
	if (!self->runs)
		self->runs = runs_create(UINT64_MAX);
	PendingRun pending = {self->runs, NULL, self->builder};
	if (self->builder.count) {
		pending.run = runs_begin(self->runs, RUN_NEW);
		self->builder = (RunBuilder){0};
	}
	return pending;
}

/* Small runs are quick to sort and soon keep every worker busy, but slices want few of them. */
PendingRun held_rows_begin_run(HeldRows *self, unsigned workers)
{
	size_t size = run_builder_size(&self->builder);
	uint64_t stored =
		self->runs ? runs_bytes_in_memory(self->runs) + runs_bytes_on_disk(self->runs) : 0;
	/* A builder smaller than a slice fits any budget, and is the usual case in a top N. */
	bool is_full = size >= GREATER(stored / RUNS_BEFORE_GROWING, SMALLEST_RUN) ||
	               (size >= SLICE_SIZE && run_builder_is_full(&self->builder, workers));
	return is_full ? begin_run(self) : (PendingRun){0};
}

bool held_rows_store(PendingRun *pending, Error *error)
{
	SortedRuns *runs = pending->runs;
	if (pending->run && !runs_fill(runs, pending->run, &pending->builder, error))
		return false;
	bool must_move =
		runs && budget_is_tight() && runs_bytes_in_memory(runs) > budget_bytes() / SHARE_IN_MEMORY;
	return !must_move || runs_move_to_disk(runs, error);
}

static bool store_if_full(HeldRows *self, Error *error)
{
	PendingRun pending = held_rows_begin_run(self, 1);
	return held_rows_store(&pending, error);
}

static bool store_all(HeldRows *self, Error *error)
{
	PendingRun pending = begin_run(self);
	return held_rows_store(&pending, error);
}

bool held_rows_tidy(HeldRows *self, Error *error)
{
	return (!held_rows_has_surplus(self) || held_rows_thin_out(self, error)) &&
	       store_if_full(self, error);
}

/* Reading */

bool held_rows_cut(HeldRows *self, unsigned workers, RunSlices *slices, Error *error)
{
	return store_all(self, error) && runs_reduce(self->runs, workers, error) &&
	       runs_cut(self->runs, (SliceRules){.size = SLICE_SIZE}, slices, error);
}

Text *held_rows_read(const HeldRows *self, RunRange slice, size_t *count, Arena *arena,
                     Error *error)
{
	const RunRecord *records = runs_merge(self->runs, slice, count, arena, error);
	Text *rows = records ? ARENA_ARRAY(arena, Text, *count) : NULL;
	for (size_t i = 0; rows && i < *count; i++)
		rows[i] = row_of(records[i]).packed;
	return rows;
}

/* Gets the best rows in order, as they are taken out. */
typedef bool RecordTaker(void *context, RunRecord record, Error *error);

static bool take_from_builder(HeldRows *self, RecordTaker *take, void *context, Error *error)
{
	RunBuilder builder = self->builder;
	forget_rows(self);
	Sorter sorter = {0};
	run_builder_sort(&builder, &sorter);
	bool ok = true;
	for (size_t i = 0; ok && i < LESSER(sorter.count, self->spec.keep); i++)
		ok = take(context, run_record_at(&sorter, i), error);
	sorter_free(&sorter);
	run_builder_free(&builder);
	return ok;
}

static bool take_best(HeldRows *self, RecordTaker *take, void *context, Error *error)
{
	if (!self->runs)
		return take_from_builder(self, take, context, error);
	RunSlices slices;
	if (!held_rows_cut(self, 1, &slices, error))
		return false;
	SortedRuns *runs = self->runs;
	run_builder_free(&self->builder);
	forget_rows(self);
	Arena arena = {0};
	bool ok = true;
	for (uint64_t slice = 0, left = self->spec.keep; ok && left && slice < slices.count; slice++) {
		size_t count = 0;
		const RunRecord *records = runs_merge(runs, slices.items[slice], &count, &arena, error);
		ok = records != NULL;
		for (size_t i = 0; ok && left && i < count; i++, left--)
			ok = take(context, records[i], error);
		arena_reset(&arena);
	}
	arena_free(&arena);
	runs_destroy(runs);
	return ok;
}

bool held_rows_has_surplus(const HeldRows *self)
{
	return self->spec.keep && self->count >= LEAST_PILE && self->count / 2 >= self->spec.keep;
}

static bool hold_again(void *context, RunRecord record, Error *error)
{
	HeldRows *self = context;
	run_builder_add(&self->builder, record);
	if (++self->count == self->spec.keep)
		set_cutoff(self, record.key, row_of(record).ranks);
	return store_if_full(self, error);
}

bool held_rows_thin_out(HeldRows *self, Error *error)
{
	return take_best(self, hold_again, self, error);
}

static bool put_row(void *context, RunRecord record, Error *error)
{
	(void)error;
	const HeldRowSink *sink = context;
	sink->put(sink->context, row_of(record));
	return true;
}

bool held_rows_drain(HeldRows *self, HeldRowSink sink, Error *error)
{
	bool ok = take_best(self, put_row, &sink, error);
	held_rows_clear(self);
	return ok;
}

/* Saving */

static bool save_run(const SortedRuns *runs, size_t run, HeldRowSink sink, Error *error)
{
	Arena arena = {0};
	bool ok = true;
	RunReader reader = run_reader_start(runs, run, (RunRange){0});
	while (ok && run_reader_has_more(&reader)) {
		Unpacker piece = {0};
		ok = run_reader_next(&reader, &arena, &piece.rest, error);
		while (ok && piece.rest.size)
			sink.put(sink.context, row_of(run_take_record(&piece)));
		arena_reset(&arena);
	}
	arena_free(&arena);
	return ok;
}

bool held_rows_save(HeldRows *self, bool everything, HeldRowSink sink, Error *error)
{
	self->has_dropped = false;
	if (!store_all(self, error))
		return false;
	for (size_t run = 0; run < runs_count(self->runs); run++) {
		bool is_wanted = sink.put && (everything || runs_tag(self->runs, run) == RUN_NEW);
		if (is_wanted && !save_run(self->runs, run, sink, error))
			return false;
		runs_set_tag(self->runs, run, RUN_SAVED);
	}
	/* Each commit makes a run, and one that follows its input commits for ever. */
	return runs_merge_tiny(self->runs, error);
}
