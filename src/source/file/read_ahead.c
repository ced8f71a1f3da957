#include "source/file/read_ahead.h"

#include <sched.h>

#include "util/budget.h"

enum {
	AHEAD_PER_THREAD = 10 << 20,
	MOST_FILES_TRIED = 256
};

void read_ahead_init(ReadAhead *self, unsigned threads)
{
	block_pool_init(&self->blocks, threads * (size_t)AHEAD_PER_THREAD / AHEAD_BLOCK_SIZE);
	self->first = 0;
}

void read_ahead_clear(ReadAhead *self)
{
	block_pool_free(&self->blocks);
	self->first = 0;
}

/* A file that is resumed or narrowed may be mostly skipped, and a transcoder warns as it goes. */
void read_ahead_offer(TrackedFile *tracked, const SourceOptions *options)
{
	bool suits = file_reader_is_packed(&tracked->reader) && !tracked->stream.consumed &&
	             !options->choose_part && !options->encoding;
	tracked->ahead = suits ? AHEAD_FREE : AHEAD_NEVER;
}

static bool unpack_block(ReadAhead *self, TrackedFile *tracked)
{
	Block *block = budget_is_tight() ? NULL : block_borrow(&self->blocks);
	bool goes_on = !block || file_reader_unpack_ahead(&tracked->reader, block);
	tracked->ahead = goes_on ? AHEAD_FREE : AHEAD_NEVER;
	return block != NULL;
}

bool read_ahead_step(ReadAhead *self, const TrackedFileList *queue)
{
	size_t first = self->first, end = LESSER(queue->count, first + MOST_FILES_TRIED);
	for (size_t i = first; i < end; i++) {
		AheadState found = AHEAD_FREE;
		if (atomic_compare_exchange_strong(&queue->items[i]->ahead, &found, AHEAD_BUSY))
			return unpack_block(self, queue->items[i]);
		if (found == AHEAD_NEVER && i == first)
			self->first = ++first;
	}
	return false;
}

void read_ahead_withdraw(TrackedFile *tracked)
{
	for (AheadState found = AHEAD_FREE;
	     !atomic_compare_exchange_strong(&tracked->ahead, &found, AHEAD_NEVER) &&
	     found == AHEAD_BUSY;
	     found = AHEAD_FREE)
		sched_yield();
}
