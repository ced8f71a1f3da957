/*
 * A run is its records end to end, and an index in memory of the first key in each block of a few
 * kilobytes. Sorting those first keys gives the bounds of the slices, and a search of the index
 * finds where a slice lies in each run. No run is ever merged through a heap: a slice is small
 * enough to be sorted anew.
 *
 * A slice reads at least a block of each run. So blocks grow with the data, to keep the index
 * small, and runs are merged beforehand if a slice would otherwise be too large for the budget.
 */
#include "state/sorted_runs.h"

#include <pthread.h>

#include "state/spill.h"
#include "util/budget.h"
#include "util/huge_pages.h"
#include "util/region.h"

enum {
	SMALLEST_BLOCK = 4 << 10,
	KEYS_IN_BLOCK = 64,         /* a block is as long as so many of its first key */
	BUDGET_PER_BLOCK = 1 << 10, /* which leaves the index about a sixteenth of the budget */
	PIECE_SIZE = 256 << 10,     /* of one read or write */
	BUILDERS_IN_BUDGET = 6,     /* for each worker */
	LARGEST_BUILDER = 64 << 20,
	SLICES_IN_BUDGET = 32, /* for each reader, as a slice takes several times its size in use */
	HUGE_RUN = 2 << 20,    /* it is worth huge pages */
	SMALLEST_KEPT = 32 << 10,
	FEW_RUNS = 16,
	MOST_RUNS = 256,
	MERGED_AT_ONCE = 32,
	FEW_BLOCKS = 4096,
	SAMPLE_STRIDE = 4,
	AHEAD = 8,           /* in records */
	STREAM_AHEAD = 1024, /* in bytes */
};

typedef struct RunBlock {
	size_t first_key; /* where it is in `keys` */
	uint64_t start;   /* in its run */
} RunBlock;

struct SortedRun {
	unsigned tag;
	bool is_filled;
	uint64_t size;
	char *bytes;     /* NULL if it is in the file */
	uint64_t offset; /* in the file */
	RunBlock *blocks;
	size_t block_count, block_capacity;
	Buffer keys; /* packed */
};

struct SortedRuns {
	pthread_mutex_t lock; /* over all of this, while runs are added */
	SortedRun **items;
	size_t count, capacity;
	uint64_t memory_left;
	Spill spill;
	_Atomic uint64_t in_memory, on_disk; /* bytes of records */
	Arena slices;
};

/* Building */

void run_builder_add(RunBuilder *builder, RunRecord record)
{
	pack_text(&builder->records, record.key);
	pack_text(&builder->records, record.body);
	builder->count++;
}

static void keep_piece(RunBuilder *builder, Buffer *piece)
{
	if (!piece->size)
		return;
	buffer_trim(piece);
	RESERVE(builder->earlier, builder->earlier_capacity, builder->earlier_count + 1);
	builder->earlier[builder->earlier_count++] = *piece;
	builder->earlier_size += piece->size;
	*piece = (Buffer){0};
}

void run_builder_move(RunBuilder *builder, RunBuilder *more)
{
	if (more->records.size >= SMALLEST_KEPT) {
		keep_piece(builder, &builder->records);
		keep_piece(builder, &more->records);
	} else {
		buffer_add(&builder->records, buffer_text(&more->records));
	}
	builder->count += more->count;
	more->records.size = more->count = 0;
}

/* All the bytes of the record that starts there. */
static inline Text whole_record(const char *start)
{
	Text key = packed_text(start), body = packed_text(key.bytes + key.size);
	return text_between(start, body.bytes + body.size);
}

static void add_records(Sorter *sorter, Text records)
{
	for (; records.size; records = text_after(records, whole_record(records.bytes).size)) {
		prefetch(records.bytes + LESSER(records.size, STREAM_AHEAD));
		sorter_add_packed(sorter, records.bytes);
	}
}

void run_builder_sort(const RunBuilder *builder, Sorter *sorter)
{
	REGION_RESERVE(sorter->items, sorter->capacity, builder->count);
	for (size_t i = 0; i < builder->earlier_count; i++)
		add_records(sorter, buffer_text(&builder->earlier[i]));
	add_records(sorter, buffer_text(&builder->records));
	sorter_sort(sorter);
}

bool run_builder_is_full(const RunBuilder *builder, unsigned workers)
{
	uint64_t share = budget_workable_bytes() / BUILDERS_IN_BUDGET / workers;
	/* Sorting takes two items for each record. */
	size_t size = run_builder_size(builder) + 2 * builder->count * sizeof(SortItem);
	return size >= LESSER(share, LARGEST_BUILDER);
}

void run_builder_free(RunBuilder *builder)
{
	for (size_t i = 0; i < builder->earlier_count; i++)
		buffer_free(&builder->earlier[i]);
	free(builder->earlier);
	buffer_free(&builder->records);
	*builder = (RunBuilder){0};
}

SortedRuns *runs_create(uint64_t memory)
{
	SortedRuns *runs = allocate(sizeof *runs);
	*runs = (SortedRuns){.lock = PTHREAD_MUTEX_INITIALIZER, .memory_left = memory};
	return runs;
}

static void destroy_run(SortedRun *run)
{
	region_free(run->bytes, run->size + BUFFER_PADDING);
	REGION_FREE(run->blocks, run->block_capacity);
	buffer_free(&run->keys);
	free(run);
}

void runs_destroy(SortedRuns *runs)
{
	if (!runs)
		return;
	for (size_t i = 0; i < runs->count; i++)
		destroy_run(runs->items[i]);
	free(runs->items);
	spill_free(&runs->spill);
	arena_free(&runs->slices);
	free(runs);
}

static SortedRun *create_run(unsigned tag)
{
	SortedRun *run = allocate_zeroed(1, sizeof *run);
	run->tag = tag;
	return run;
}

SortedRun *runs_begin(SortedRuns *runs, unsigned tag)
{
	SortedRun *run = create_run(tag);
	pthread_mutex_lock(&runs->lock);
	RESERVE(runs->items, runs->capacity, runs->count + 1);
	runs->items[runs->count++] = run;
	pthread_mutex_unlock(&runs->lock);
	return run;
}

typedef struct RunWriter {
	SortedRuns *runs;
	SortedRun *run;
	Buffer piece; /* what is yet to go to the file */
	uint64_t written, block_size, next_block;
} RunWriter;

static bool start_writing(RunWriter *writer, uint64_t size, Error *error)
{
	SortedRuns *runs = writer->runs;
	SortedRun *run = writer->run;
	pthread_mutex_lock(&runs->lock);
	bool fits = size <= runs->memory_left;
	runs->memory_left -= fits ? size : 0;
	bool ok = fits || spill_reserve(&runs->spill, size, &run->offset, error);
	*(fits ? &runs->in_memory : &runs->on_disk) += size;
	pthread_mutex_unlock(&runs->lock);

	uint64_t most_blocks = budget_workable_bytes() / BUDGET_PER_BLOCK;
	writer->block_size = GREATER((runs->in_memory + runs->on_disk) / most_blocks, SMALLEST_BLOCK);
	run->size = size;
	run->bytes = fits ? region_allocate(size + BUFFER_PADDING) : NULL;
	if (fits && size > HUGE_RUN)
		advise_huge_pages(run->bytes, size);
	return ok;
}

static bool write_piece(RunWriter *writer, Error *error)
{
	Text piece = buffer_text(&writer->piece);
	uint64_t at = writer->run->offset + writer->written;
	writer->written += piece.size;
	writer->piece.size = 0;
	return !piece.size || spill_write(&writer->runs->spill, at, piece, error);
}

static void start_block(RunWriter *writer, Text key, uint64_t at)
{
	SortedRun *run = writer->run;
	REGION_RESERVE(run->blocks, run->block_capacity, run->block_count + 1);
	run->blocks[run->block_count++] = (RunBlock){run->keys.size, at};
	pack_text(&run->keys, key);
	writer->next_block =
		at + GREATER(writer->block_size, LESSER(KEYS_IN_BLOCK * key.size, PIECE_SIZE));
}

static bool write_records(RunWriter *writer, const Sorter *sorter, Error *error)
{
	for (size_t i = 0; i < sorter->count; i++) {
		const char *record = sorter->items[i].key;
		const char *ahead = sorter->items[LESSER(i + AHEAD, sorter->count - 1)].key;
		prefetch(ahead);
		prefetch(ahead + 64);
		uint64_t at = writer->written + writer->piece.size;
		if (at >= writer->next_block)
			start_block(writer, packed_text(record), at);
		Text whole = whole_record(record);
		if (writer->run->bytes) {
			memcpy(writer->run->bytes + at, whole.bytes, whole.size);
			writer->written += whole.size;
			continue;
		}
		buffer_add(&writer->piece, whole);
		if (writer->piece.size >= PIECE_SIZE && !write_piece(writer, error))
			return false;
	}
	return true;
}

static bool end_writing(RunWriter *writer, Error *error)
{
	if (!write_piece(writer, error))
		return false;
	pthread_mutex_lock(&writer->runs->lock);
	writer->run->is_filled = true;
	pthread_mutex_unlock(&writer->runs->lock);
	return true;
}

bool runs_fill(SortedRuns *runs, SortedRun *run, RunBuilder *builder, Error *error)
{
	Sorter sorter = {0};
	run_builder_sort(builder, &sorter);
	RunWriter writer = {.runs = runs, .run = run};
	bool ok = start_writing(&writer, run_builder_size(builder), error) &&
	          write_records(&writer, &sorter, error) && end_writing(&writer, error);
	buffer_free(&writer.piece);
	sorter_free(&sorter);
	run_builder_free(builder);
	return ok;
}

bool runs_add(SortedRuns *runs, unsigned tag, RunBuilder *builder, Error *error)
{
	return builder->count == 0 || runs_fill(runs, runs_begin(runs, tag), builder, error);
}

static bool move_run(SortedRuns *runs, SortedRun *run, Error *error)
{
	if (!spill_put(&runs->spill, (Text){run->bytes, run->size}, &run->offset, error))
		return false;
	region_free(run->bytes, run->size + BUFFER_PADDING);
	run->bytes = NULL;
	runs->in_memory -= run->size;
	runs->on_disk += run->size;
	return true;
}

bool runs_move_to_disk(SortedRuns *runs, Error *error)
{
	bool ok = true;
	pthread_mutex_lock(&runs->lock);
	runs->memory_left = 0;
	for (size_t i = 0; ok && i < runs->count; i++)
		if (runs->items[i]->is_filled && runs->items[i]->bytes)
			ok = move_run(runs, runs->items[i], error);
	pthread_mutex_unlock(&runs->lock);
	budget_give_back();
	return ok;
}

void runs_set_tag(SortedRuns *runs, size_t run, unsigned tag)
{
	runs->items[run]->tag = tag;
}

size_t runs_count(const SortedRuns *runs)
{
	return runs->count;
}

unsigned runs_tag(const SortedRuns *runs, size_t run)
{
	return runs->items[run]->tag;
}

uint64_t runs_bytes_in_memory(const SortedRuns *runs)
{
	return runs->in_memory;
}

uint64_t runs_bytes_on_disk(const SortedRuns *runs)
{
	return runs->on_disk;
}

/* Reading */

static uint64_t block_start(const SortedRun *run, size_t block)
{
	return block < run->block_count ? run->blocks[block].start : run->size;
}

static Text first_key(const SortedRun *run, size_t block)
{
	return packed_text(run->keys.bytes + run->blocks[block].first_key);
}

/* It is not for the records of the bound's own run, if the bound lies among equal keys there. */
static bool is_before(Text key, size_t run, RunBound bound)
{
	int order = memcmp(key.bytes, bound.key.bytes, LESSER(key.size, bound.key.size));
	return order < 0 || (order == 0 && run < bound.run);
}

static bool is_between_blocks(RunBound bound, size_t run)
{
	return !bound.key.bytes || (bound.run == run && bound.block > 0);
}

/* How many blocks start before the bound. */
static size_t count_blocks_before(const SortedRuns *runs, size_t index, RunBound bound)
{
	if (is_between_blocks(bound, index))
		return bound.block;
	const SortedRun *run = runs->items[index];
	size_t low = 0, high = run->block_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (is_before(first_key(run, middle), index, bound))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

RunReader run_reader_start(const SortedRuns *runs, size_t run, RunRange range)
{
	size_t first = count_blocks_before(runs, run, range.from);
	first -= first > 0 && !is_between_blocks(range.from, run);
	size_t end = range.until.key.bytes ? count_blocks_before(runs, run, range.until)
	                                   : runs->items[run]->block_count;
	return (RunReader){runs, run, range, first, first, end};
}

/* How many bytes the leading records take that are before the bound. */
static size_t size_before(Text records, size_t run, RunBound bound)
{
	size_t size = 0;
	while (size < records.size && is_before(packed_text(records.bytes + size), run, bound))
		size += whole_record(records.bytes + size).size;
	return size;
}

bool run_reader_next(RunReader *reader, Arena *arena, Text *piece, Error *error)
{
	const SortedRun *run = reader->runs->items[reader->run];
	bool is_first = reader->block == reader->first;
	uint64_t start = block_start(run, reader->block);
	do
		reader->block++;
	while (reader->block < reader->end && block_start(run, reader->block) - start < PIECE_SIZE);
	size_t size = block_start(run, reader->block) - start;

	char *bytes = run->bytes ? run->bytes + start : arena_allocate(arena, size + BUFFER_PADDING);
	if (!run->bytes && !spill_read(&reader->runs->spill, run->offset + start, size, bytes, error))
		return false;
	*piece = (Text){bytes, size};
	RunRange range = reader->range;
	if (reader->block == reader->end && !is_between_blocks(range.until, reader->run)) {
		size_t last = block_start(run, reader->block - 1) - start;
		piece->size = last + size_before(text_after(*piece, last), reader->run, range.until);
	}
	if (is_first && !is_between_blocks(range.from, reader->run))
		*piece = text_after(*piece, size_before(*piece, reader->run, range.from));
	return true;
}

/* Some consecutive runs. */
typedef struct RunSpan {
	size_t first, end;
} RunSpan;

static bool merge_span(const SortedRuns *runs, RunSpan span, RunRange range, Sorter *sorter,
                       Arena *arena, Error *error)
{
	size_t runs_used = 0;
	for (size_t run = span.first; run < span.end; run++) {
		size_t before = sorter->count;
		for (RunReader reader = run_reader_start(runs, run, range); run_reader_has_more(&reader);) {
			Text piece;
			if (!run_reader_next(&reader, arena, &piece, error))
				return false;
			add_records(sorter, piece);
		}
		runs_used += sorter->count > before;
	}
	if (runs_used > 1)
		sorter_sort(sorter);
	return true;
}

RunRecord *runs_merge(const SortedRuns *runs, RunRange range, size_t *count, Arena *arena,
                      Error *error)
{
	Sorter sorter = {0};
	RunRecord *records = NULL;
	if (merge_span(runs, (RunSpan){0, runs->count}, range, &sorter, arena, error)) {
		*count = sorter.count;
		records = ARENA_ARRAY(arena, RunRecord, sorter.count);
		for (size_t i = 0; i < sorter.count; i++)
			records[i] = run_record_at(&sorter, i);
	}
	sorter_free(&sorter);
	return records;
}

/* Cutting */

static uint64_t span_size(const SortedRuns *runs, RunSpan span)
{
	uint64_t size = 0;
	for (size_t run = span.first; run < span.end; run++)
		size += runs->items[run]->size;
	return size;
}

static size_t span_blocks(const SortedRuns *runs, RunSpan span)
{
	size_t count = 0;
	for (size_t run = span.first; run < span.end; run++)
		count += runs->items[run]->block_count;
	return count;
}

/* A slice reads about one block of each run in vain, which should be the lesser part. */
static uint64_t least_share_of_slice(const SortedRuns *runs, RunSpan span)
{
	size_t blocks = span_blocks(runs, span);
	return 2 * GREATER(span_size(runs, span) / GREATER(blocks, 1), SMALLEST_BLOCK);
}

/* Runs start at different blocks, or runs that are alike would all be sampled at the same keys. */
static void sample_blocks(const SortedRuns *runs, RunSpan span, size_t stride, Sorter *samples)
{
	for (size_t index = span.first; index < span.end; index++) {
		const SortedRun *run = runs->items[index];
		for (size_t block = index % stride; block < run->block_count; block += stride) {
			RunBound *bound = ARENA_ARRAY(&samples->arena, RunBound, 1);
			*bound = (RunBound){first_key(run, block), index, block};
			sorter_add_with_key(samples, bound->key, bound);
		}
	}
	sorter_sort(samples);
}

static RunSlices cut_span(SortedRuns *runs, RunSpan span, SliceRules rules)
{
	size_t stride = span_blocks(runs, span) > FEW_BLOCKS ? SAMPLE_STRIDE : 1;
	Sorter samples = {0};
	sample_blocks(runs, span, stride, &samples);
	uint64_t wanted = LESSER(rules.size, span_size(runs, span) / GREATER(rules.at_least, 1));
	uint64_t least = least_share_of_slice(runs, span) * LESSER(span.end - span.first, MOST_RUNS);
	wanted = GREATER(wanted, least);

	arena_reset(&runs->slices);
	RunSlices slices = {0};
	RunRange *slice =
		span.first < span.end ? ARENA_PUSH(&runs->slices, slices.items, slices.count) : NULL;
	uint64_t size = 0;
	Text last_key = {0};
	for (size_t i = 0; slice && i < samples.count; i++) {
		RunBound bound = *(const RunBound *)sorter_payload(&samples, i);
		if (size >= wanted && !(rules.keeps_keys && text_equal(bound.key, last_key))) {
			RunBound cut = slice->until = rules.keeps_keys ? (RunBound){.key = bound.key} : bound;
			slice = ARENA_PUSH(&runs->slices, slices.items, slices.count);
			slice->from = cut;
			size = 0;
		}
		const SortedRun *run = runs->items[bound.run];
		size += block_start(run, bound.block + stride) - block_start(run, bound.block);
		last_key = bound.key;
	}
	sorter_free(&samples);
	return slices;
}

static bool write_merged(SortedRuns *runs, RunSpan span, SortedRun *merged, Error *error)
{
	RunSlices slices = cut_span(runs, span, (SliceRules){.size = PIECE_SIZE});
	RunWriter writer = {.runs = runs, .run = merged};
	Sorter sorter = {0};
	bool ok = start_writing(&writer, span_size(runs, span), error);
	for (size_t s = 0; ok && s < slices.count; s++) {
		ok = merge_span(runs, span, slices.items[s], &sorter, &sorter.arena, error) &&
		     write_records(&writer, &sorter, error);
		sorter_clear(&sorter);
	}
	ok = ok && end_writing(&writer, error);
	sorter_free(&sorter);
	buffer_free(&writer.piece);
	return ok;
}

static bool replace_by_merged(SortedRuns *runs, RunSpan span, Error *error)
{
	SortedRun *merged = create_run(runs->items[span.first]->tag);
	if (!write_merged(runs, span, merged, error)) {
		destroy_run(merged);
		return false;
	}
	for (size_t i = span.first; i < span.end; i++) {
		SortedRun *run = runs->items[i];
		*(run->bytes ? &runs->in_memory : &runs->on_disk) -= run->size;
		if (!run->bytes)
			spill_release(&runs->spill, run->offset, run->size);
		destroy_run(run);
	}
	runs->items[span.first] = merged;
	memmove(runs->items + span.first + 1, runs->items + span.end,
	        (runs->count - span.end) * sizeof *runs->items);
	runs->count -= span.end - span.first - 1;
	return true;
}

bool runs_merge_tiny(SortedRuns *runs, Error *error)
{
	RunSpan span = {runs->count, runs->count};
	for (uint64_t size = 0; span.first > 0; span.first--) {
		const SortedRun *run = runs->items[span.first - 1];
		size += run->size;
		if (size > PIECE_SIZE || run->tag != runs_tag(runs, span.end - 1))
			break;
	}
	return span.end - span.first < FEW_RUNS || replace_by_merged(runs, span, error);
}

/* Each pass goes from the front, and stops as soon as few enough are left. */
bool runs_reduce(SortedRuns *runs, unsigned readers, Error *error)
{
	uint64_t largest_slice = budget_workable_bytes() / SLICES_IN_BUDGET / readers;
	uint64_t most = largest_slice / least_share_of_slice(runs, (RunSpan){0, runs->count});
	most = LESSER(GREATER(most, FEW_RUNS), MOST_RUNS);
	size_t width = LESSER(most, MERGED_AT_ONCE);
	for (size_t before = SIZE_MAX; runs->count > most && runs->count < before;) {
		before = runs->count;
		for (size_t first = 0; first < runs->count && runs->count > most; first++) {
			size_t end = first + 1;
			while (end < LESSER(runs->count, first + width) &&
			       runs_tag(runs, end) == runs_tag(runs, first))
				end++;
			if (end > first + 1 && !replace_by_merged(runs, (RunSpan){first, end}, error))
				return false;
		}
	}
	return true;
}

bool runs_cut(SortedRuns *runs, SliceRules rules, RunSlices *slices, Error *error)
{
	if (!runs_reduce(runs, 1, error))
		return false;
	*slices = cut_span(runs, (RunSpan){0, runs->count}, rules);
	return true;
}
