/*
 * Sorts more records than fit in memory. A record is a sort key, as for a Sorter, and a body.
 * Records are collected in a RunBuilder, which is sorted and stored as one run when it is full.
 * The runs are then cut into slices by key, so that threads can read one slice each. The sort is
 * stable: among equal keys, those of an earlier run come first.
 */
#ifndef WEIR_STATE_SORTED_RUNS_H
#define WEIR_STATE_SORTED_RUNS_H

#include "state/sorter.h"

typedef struct RunRecord {
	Text key, body;
} RunRecord;

/* A zeroed RunBuilder is empty. */
typedef struct RunBuilder {
	Buffer records;  /* end to end, as run_take_record reads them */
	Buffer *earlier; /* any that come before those, in pieces that run_builder_move did not copy */
	size_t earlier_count, earlier_capacity, earlier_size;
	size_t count;
} RunBuilder;

static inline size_t run_builder_size(const RunBuilder *builder)
{
	return builder->earlier_size + builder->records.size;
}

void run_builder_add(RunBuilder *builder, RunRecord record);

/* Appends the records of a builder that is in one piece, and leaves that empty. */
void run_builder_move(RunBuilder *builder, RunBuilder *more);

/* Fills an empty sorter with its records, in order. They are not copied; see run_record_at. */
void run_builder_sort(const RunBuilder *builder, Sorter *sorter);

static inline RunRecord run_record_at(const Sorter *sorter, size_t index)
{
	Text key = packed_text(sorter->items[index].key);
	return (RunRecord){key, packed_text(key.bytes + key.size)};
}

/* Whether it has its share of the budget, when each of so many workers has a builder. */
bool run_builder_is_full(const RunBuilder *builder, unsigned workers);

void run_builder_free(RunBuilder *builder);

typedef struct SortedRuns SortedRuns;
typedef struct SortedRun SortedRun;

/* The first runs stay in memory, as far as they fit in `memory` bytes. The rest go to a file. */
SortedRuns *runs_create(uint64_t memory) NEVER_NULL;
void runs_destroy(SortedRuns *runs); /* it may be NULL */

/*
 * Any thread may call these three. `runs_begin` gives a run its place in the order, and `runs_fill`
 * does the slow part, and empties the builder. Runs with different tags are never merged into one.
 */
SortedRun *runs_begin(SortedRuns *runs, unsigned tag) NEVER_NULL;
bool runs_fill(SortedRuns *runs, SortedRun *run, RunBuilder *builder, Error *error);
bool runs_add(SortedRuns *runs, unsigned tag, RunBuilder *builder, Error *error); /* both */

/* Moves the filled runs to the file, where all later ones go too. No thread may be reading. */
bool runs_move_to_disk(SortedRuns *runs, Error *error);

/* Merges the last runs if they are many and tiny. Call it when all runs are filled. */
bool runs_merge_tiny(SortedRuns *runs, Error *error);

void runs_set_tag(SortedRuns *runs, size_t run, unsigned tag);

size_t runs_count(const SortedRuns *runs);
unsigned runs_tag(const SortedRuns *runs, size_t run);
uint64_t runs_bytes_in_memory(const SortedRuns *runs);
uint64_t runs_bytes_on_disk(const SortedRuns *runs);

/* A place in the order of all records. */
typedef struct RunBound {
	Text key; /* with NULL bytes, a range has no bound at this end */
	/* Among the records with that key, it is before this block of this run. Zeros: before all. */
	size_t run, block;
} RunBound;

typedef struct RunRange {
	RunBound from, until;
} RunRange;

typedef struct RunSlices {
	RunRange *items;
	size_t count;
} RunSlices;

typedef struct SliceRules {
	uint64_t size;     /* in bytes. Slices are larger where there are many runs to gather from */
	bool keeps_keys;   /* all the records of one key are in one slice, however many */
	unsigned at_least; /* make so many slices, if there is enough to cut */
} SliceRules;

/* Call these when all runs are filled. */

/* Merges some runs, if there are too many for so many threads to hold a slice each. */
bool runs_reduce(SortedRuns *runs, unsigned readers, Error *error);

/* It first reduces the runs, as for one reader. */
bool runs_cut(SortedRuns *runs, SliceRules rules, RunSlices *slices, Error *error);

/* Several threads may read at once. */

/* Reads the part of one run that is in a range, a piece at a time. */
typedef struct RunReader {
	const SortedRuns *runs;
	size_t run;
	RunRange range;
	size_t block, first, end;
} RunReader;

RunReader run_reader_start(const SortedRuns *runs, size_t run, RunRange range);

static inline bool run_reader_has_more(const RunReader *reader)
{
	return reader->block < reader->end;
}

/* Gives some records for run_take_record, or none. They last as long as the arena and the runs. */
bool run_reader_next(RunReader *reader, Arena *arena, Text *piece, Error *error);

static inline RunRecord run_take_record(Unpacker *piece)
{
	Text key = unpack_text(piece);
	return (RunRecord){key, unpack_text(piece)};
}

/* Gives all the records of a range, in order. */
RunRecord *runs_merge(const SortedRuns *runs, RunRange range, size_t *count, Arena *arena,
                      Error *error);

#endif
