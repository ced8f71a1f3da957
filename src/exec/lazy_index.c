/*
 * Rows wait in blocks, behind an array of their keys' hashes. A small batch that probes has those
 * searched, and only the rows that may match it are indexed. For more, all the rows are indexed,
 * and the tasks that are about to probe share out the partitions.
 */
#include "exec/lazy_index.h"

#include <sched.h>

#include "util/budget.h"

enum {
	BLOCK_ROWS = 128,
	/* A partition's rows wait once it has so many keys, and they seldom repeat. */
	MANY_KEYS = 1024,
	MOST_ROWS_PER_KEY = 8,
	/* The rows may take this part of the budget, as no pager can step in while they are indexed. */
	BUDGET_SHARE = 16,
	SMALL_BATCH = 1024,
	MOST_SELECTIONS = 4,
	FILTER_BITS = 1 << 16,
};

/* After the hashes, each row has a RowHead, its key with its tail, and its packed values. */
typedef struct RowBlock {
	struct RowBlock *next;
	size_t count;
	uint32_t hashes[];
} RowBlock;

typedef struct __attribute__((packed)) RowHead {
	int64_t time;
	uint32_t key_size : KEY_SIZE_BITS;
	uint32_t is_indexed : 1;
	uint32_t size; /* of the packed values */
} RowHead;

/* Some rows of one partition. */
typedef struct RowGroup {
	Key keys[BLOCK_ROWS];
	Text packed[BLOCK_ROWS];
	int64_t times[BLOCK_ROWS];
	size_t count;
} RowGroup;

/* A bit for each hash that may be wanted. */
typedef struct HashFilter {
	uint8_t bits[FILTER_BITS / 8];
} HashFilter;

static inline bool filter_passes(const HashFilter *filter, uint32_t hash)
{
	return !filter || filter->bits[hash % FILTER_BITS / 8] >> hash % 8 & 1;
}

static void index_group(RowBuffer *row_buffer, StatePartition *partition, const RowGroup *group)
{
	uint32_t rows[BLOCK_ROWS];
	void *entries[BLOCK_ROWS];
	for (size_t i = 0; i < group->count; i++)
		rows[i] = (uint32_t)i;
	if (group->count)
		table_upsert_many(&partition->entries, group->keys, rows, group->count, entries);
	for (size_t i = 0; i < group->count; i++)
		time_index_prefetch(&((KeyRows *)entries[i])->rows);
	for (size_t i = 0; i < group->count; i++)
		row_buffer_add(row_buffer, partition, entries[i], group->times[i], group->packed[i], false);
}

static void write_block(UnindexedRows *waiting, KeyShape shape, const RowGroup *group)
{
	size_t size = sizeof(RowBlock) + group->count * (sizeof(uint32_t) + sizeof(RowHead));
	for (size_t i = 0; i < group->count; i++)
		size += key_with_tail(shape, group->keys[i]).size + group->packed[i].size;
	RowBlock *block = arena_allocate(&waiting->arena, size);
	*block = (RowBlock){NULL, group->count};
	char *to = (char *)&block->hashes[group->count];
	for (size_t i = 0; i < group->count; i++) {
		Text key = key_with_tail(shape, group->keys[i]), packed = group->packed[i];
		block->hashes[i] = group->keys[i].hash;
		*(RowHead *)to =
			(RowHead){group->times[i], group->keys[i].size, false, (uint32_t)packed.size};
		to += sizeof(RowHead);
		bytes_copy(to, key.bytes, key.size);
		bytes_copy(to + key.size, packed.bytes, packed.size);
		to += key.size + packed.size;
	}
	*(waiting->first ? &waiting->last->next : &waiting->first) = block;
	waiting->last = block;
	waiting->count += group->count;
}

/* Lists the block's rows that pass the filter and are not indexed, and marks them as indexed. */
static void take_rows(RowBlock *block, KeyShape shape, const HashFilter *filter, RowGroup *group)
{
	group->count = 0;
	bool any_passes = false;
	for (size_t i = 0; i < block->count; i++)
		any_passes |= filter_passes(filter, block->hashes[i]);
	char *at = (char *)&block->hashes[block->count];
	for (size_t i = 0; any_passes && i < block->count; i++) {
		RowHead *head = (RowHead *)at;
		Key key = {at + sizeof *head, head->key_size, block->hashes[i]};
		at += sizeof *head + key_with_tail(shape, key).size;
		if (!head->is_indexed && filter_passes(filter, key.hash)) {
			head->is_indexed = true;
			group->keys[group->count] = key;
			group->times[group->count] = head->time;
			group->packed[group->count++] = (Text){at, head->size};
		}
		at += head->size;
	}
}

static void free_rows(UnindexedRows *waiting)
{
	arena_free(&waiting->arena);
	*waiting = (UnindexedRows){.has_overflowed = waiting->has_overflowed};
}

/* With no filter it indexes all. */
static void index_partition(LazyIndex *self, size_t index, const HashFilter *filter)
{
	StatePartition *partition = &self->row_buffer->store.partitions[index];
	UnindexedRows *waiting = &self->partitions[index];
	RowGroup group;
	for (RowBlock *block = waiting->first; block; block = block->next) {
		prefetch(block->next);
		take_rows(block, partition->entries.shape, filter, &group);
		index_group(self->row_buffer, partition, &group);
		waiting->count -= group.count;
	}
	if (!waiting->count)
		free_rows(waiting);
}

/* If keys are few, a few right rows may match most of the left, and waiting would only cost. */
static bool should_wait(const UnindexedRows *waiting, const StatePartition *partition)
{
	size_t keys = partition->entries.count;
	bool has_many_keys = keys >= MANY_KEYS && (size_t)partition->rows / keys < MOST_ROWS_PER_KEY;
	return waiting->count || (has_many_keys && !waiting->has_overflowed);
}

void lazy_index_add(LazyIndex *self, Task *task, const RecordBatch *batch, const Key *keys,
                    const Text *packed, Selection rows)
{
	RowBuffer *row_buffer = self->row_buffer;
	Selection shares[STATE_PARTITIONS];
	keys_split(keys, rows, shares, &task->arena);
	for (unsigned p = 0; p < STATE_PARTITIONS; p++) {
		StatePartition *partition = &row_buffer->store.partitions[p];
		task_acquire(task, &partition->lock);
		RowGroup group;
		for (size_t done = 0; done < shares[p].count; done += group.count) {
			group.count = LESSER(shares[p].count - done, BLOCK_ROWS);
			for (size_t i = 0; i < group.count; i++) {
				size_t row = shares[p].rows[done + i];
				group.keys[i] = keys[row];
				group.packed[i] = packed[row];
				group.times[i] = row_time(batch, row_buffer->shape.time, row);
			}
			if (should_wait(&self->partitions[p], partition))
				write_block(&self->partitions[p], partition->entries.shape, &group);
			else
				index_group(row_buffer, partition, &group);
		}
		if (self->partitions[p].arena.size > budget_bytes() / BUDGET_SHARE / STATE_PARTITIONS) {
			index_partition(self, p, NULL);
			self->partitions[p].has_overflowed = true;
		}
		operator_release(&partition->lock, task, batch);
	}
}

static void index_keys(LazyIndex *self, const Key *keys, size_t count)
{
	HashFilter filter = {0};
	for (size_t i = 0; i < count; i++)
		filter.bits[keys[i].hash % FILTER_BITS / 8] |= 1 << keys[i].hash % 8;
	for (unsigned p = 0; p < STATE_PARTITIONS; p++)
		index_partition(self, p, &filter);
}

/* No table may change while another task probes it, so the earlier tasks must have ended. */
void lazy_index_prepare(LazyIndex *self, Task *task, const RecordBatch *batch, const Key *keys,
                        bool has_ended)
{
	task_acquire(task, &self->gate);
	if (batch->count && !self->unfinished && lazy_index_measure(self).rows) {
		task_await_earlier(task);
		if (has_ended && batch->count <= SMALL_BATCH && self->selections < MOST_SELECTIONS) {
			self->selections++;
			index_keys(self, keys, batch->count);
		} else {
			self->unfinished = STATE_PARTITIONS;
			self->unbegun = STATE_PARTITIONS;
		}
	}
	operator_release(&self->gate, task, batch);
	while (self->unfinished) {
		int64_t index = --self->unbegun;
		if (index < 0) {
			sched_yield();
			continue;
		}
		index_partition(self, (size_t)index, NULL);
		self->unfinished--;
	}
}

void lazy_index_finish(LazyIndex *self)
{
	for (unsigned p = 0; p < STATE_PARTITIONS; p++)
		index_partition(self, p, NULL);
}

StateSize lazy_index_measure(const LazyIndex *self)
{
	StateSize size = {0};
	for (unsigned p = 0; p < STATE_PARTITIONS; p++) {
		size.rows += self->partitions[p].count;
		size.bytes += self->partitions[p].arena.size;
	}
	return size;
}

void lazy_index_free(LazyIndex *self)
{
	for (unsigned p = 0; p < STATE_PARTITIONS; p++)
		free_rows(&self->partitions[p]);
}
