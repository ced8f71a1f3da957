/*
 * What workers have unpacked of a file, and its reader has yet to read. The blocks of all queues
 * come from one bounded pool, whose lock guards the queues too.
 *
 * A file's decompressor has one user at a time: while its queue is open, the worker that is filling
 * a block, and otherwise the reader.
 */
#ifndef WEIR_SOURCE_FILE_BLOCK_QUEUE_H
#define WEIR_SOURCE_FILE_BLOCK_QUEUE_H

#include <pthread.h>

#include "util/buffer.h"

typedef struct Block {
	struct Block *next;
	Buffer bytes;
} Block;

typedef struct BlockPool {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	Block *spare;
	size_t available; /* the spare ones, and those that it may still make */
} BlockPool;

/* What follows the last block of a queue. */
typedef enum Sequel {
	SEQUEL_MORE,
	SEQUEL_END,
	SEQUEL_FAILURE,
} Sequel;

typedef struct BlockQueue {
	BlockPool *pool; /* with none, it is always closed and empty */
	Block *first, *last;
	size_t size; /* in bytes */
	Sequel sequel;
	bool is_open, is_filling;
} BlockQueue;

void block_pool_init(BlockPool *pool, size_t most);
void block_pool_free(BlockPool *pool); /* every queue has been cleared */

/* For the reader. Closing waits for the block that is being filled, and says if it was open. */
void block_queue_open(BlockQueue *queue);
bool block_queue_close(BlockQueue *queue);
void block_queue_clear(BlockQueue *queue); /* it closes it too */

/* Moves the next block's bytes to `out`. If there is none, and none is coming, closes the queue. */
bool block_queue_take(BlockQueue *queue, Buffer *out);

/* For a worker, which holds the pool's lock except while it fills the block. */
static inline bool block_queue_can_fill(const BlockQueue *queue)
{
	return queue->is_open && !queue->is_filling && queue->sequel == SEQUEL_MORE;
}

Block *block_queue_start_block(BlockQueue *queue); /* the pool must have one available */
void block_queue_add_block(BlockQueue *queue, Block *block, Sequel sequel);

#endif
