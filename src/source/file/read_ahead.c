#include "source/file/read_ahead.h"

#include "util/budget.h"
#include "util/fibers.h"

enum {
	AHEAD_PER_THREAD = 10 << 20,
	RESERVED_BLOCKS = 4, /* later files leave these for the ones that are being read */
	MOST_FILES_TRIED = 256
};

void read_ahead_init(ReadAhead *self, unsigned threads)
{
	*self = (ReadAhead){0};
	block_pool_init(&self->blocks, threads * (size_t)AHEAD_PER_THREAD / AHEAD_BLOCK_SIZE);
}

void read_ahead_clear(ReadAhead *self)
{
	block_pool_free(&self->blocks);
	self->has_files = false;
	self->first = 0;
}

/*
 * A transcoder warns as it goes, so it has to keep in step with the rows. A file that is resumed or
 * narrowed may be mostly skipped, so its queue stays closed until its first chunk has been taken.
 */
void read_ahead_offer(ReadAhead *self, TrackedFile *tracked, const SourceOptions *options)
{
	if (!file_reader_is_packed(&tracked->reader) || options->encoding || options->threads < 2)
		return;
	self->has_files = true;
	tracked->reader.ahead.pool = &self->blocks;
	if (!tracked->stream.consumed && !options->choose_part)
		block_queue_open(&tracked->reader.ahead);
}

/* Whether a take from the file would not have to wait for another worker. */
static bool is_ready(const TrackedFile *tracked)
{
	const BlockQueue *ahead = &tracked->reader.ahead;
	return !ahead->pool || ahead->size >= CHUNK_SIZE || ahead->sequel != SEQUEL_MORE;
}

/*
 * First come the files that hold the reading up: those that have been begun, and the first that is
 * not all unpacked. Of these, the one with least in hand is chosen.
 */
static TrackedFile *choose_file(ReadAhead *self, const TrackedFileList *queue)
{
	while (self->first < queue->count && queue->items[self->first]->turn == TURN_TAKEN)
		self->first++;
	if (!self->blocks.available || budget_is_tight())
		return NULL;
	TrackedFile *urgent = NULL, *later = NULL;
	bool is_first = true;
	for (size_t i = self->first; i < LESSER(queue->count, self->first + MOST_FILES_TRIED); i++) {
		TrackedFile *tracked = queue->items[i];
		const BlockQueue *ahead = &tracked->reader.ahead;
		if (!ahead->pool || ahead->sequel != SEQUEL_MORE || tracked->turn == TURN_TAKEN)
			continue;
		bool is_urgent = is_first || tracked->turn == TURN_BEGUN;
		is_first = false;
		if (!block_queue_can_fill(ahead))
			continue;
		if (is_urgent && (!urgent || ahead->size < urgent->reader.ahead.size))
			urgent = tracked;
		if (!later)
			later = tracked;
	}
	if (urgent || !later)
		return urgent;
	bool has_room = self->blocks.available > RESERVED_BLOCKS;
	return has_room && !is_ready(queue->items[self->first]) ? later : NULL;
}

static bool has_work(ReadAhead *self, const TrackedFileList *queue)
{
	pthread_mutex_lock(&self->blocks.lock);
	bool is_chosen = choose_file(self, queue) != NULL;
	pthread_mutex_unlock(&self->blocks.lock);
	return is_chosen;
}

/* The lock is held from one block to the next, so no other worker takes the file over. */
void read_ahead_work(ReadAhead *self, const TrackedFileList *queue, const atomic_bool *is_over)
{
	if (!self->has_files || !has_work(self, queue))
		return;
	fiber_await_idle();
	pthread_mutex_lock(&self->blocks.lock);
	for (TrackedFile *tracked; !*is_over && (tracked = choose_file(self, queue));) {
		Block *block = block_queue_start_block(&tracked->reader.ahead);
		pthread_mutex_unlock(&self->blocks.lock);
		Sequel sequel = file_reader_unpack_ahead(&tracked->reader, &block->bytes);
		pthread_mutex_lock(&self->blocks.lock);
		block_queue_add_block(&tracked->reader.ahead, block, sequel);
	}
	pthread_mutex_unlock(&self->blocks.lock);
	fiber_set_rank(FIBER_IDLE);
}
