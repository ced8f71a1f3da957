/* Blocks are kept for reuse, since malloc would keep a stock of them for each thread. */
#include "source/file/block_queue.h"

#include <assert.h>

#include "util/memory.h"

void block_pool_init(BlockPool *pool, size_t most)
{
	*pool = (BlockPool){
		.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER, .available = most};
}

void block_pool_free(BlockPool *pool)
{
	for (Block *block; (block = pool->spare);) {
		pool->spare = block->next;
		buffer_free(&block->bytes);
		free(block);
	}
}

static void drop_first(BlockQueue *queue)
{
	Block *block = queue->first;
	queue->first = block->next;
	queue->size -= block->bytes.size;
	block->next = queue->pool->spare;
	queue->pool->spare = block;
	queue->pool->available++;
}

void block_queue_open(BlockQueue *queue)
{
	if (!queue->pool)
		return;
	pthread_mutex_lock(&queue->pool->lock);
	queue->is_open = true;
	pthread_mutex_unlock(&queue->pool->lock);
}

bool block_queue_close(BlockQueue *queue)
{
	if (!queue->pool)
		return false;
	pthread_mutex_lock(&queue->pool->lock);
	bool was_open = queue->is_open;
	queue->is_open = false;
	while (queue->is_filling)
		pthread_cond_wait(&queue->pool->filled, &queue->pool->lock);
	pthread_mutex_unlock(&queue->pool->lock);
	return was_open;
}

void block_queue_clear(BlockQueue *queue)
{
	if (!queue->pool)
		return;
	block_queue_close(queue);
	pthread_mutex_lock(&queue->pool->lock);
	while (queue->first)
		drop_first(queue);
	queue->sequel = SEQUEL_MORE;
	pthread_mutex_unlock(&queue->pool->lock);
}

bool block_queue_take(BlockQueue *queue, Buffer *out)
{
	if (!queue->pool)
		return false;
	pthread_mutex_lock(&queue->pool->lock);
	while (!queue->first && queue->is_filling)
		pthread_cond_wait(&queue->pool->filled, &queue->pool->lock);
	const Block *block = queue->first;
	if (!block)
		queue->is_open = false;
	pthread_mutex_unlock(&queue->pool->lock);
	if (!block)
		return false;

	buffer_add(out, buffer_text(&block->bytes));
	pthread_mutex_lock(&queue->pool->lock);
	drop_first(queue);
	pthread_mutex_unlock(&queue->pool->lock);
	return true;
}

Block *block_queue_start_block(BlockQueue *queue)
{
	BlockPool *pool = queue->pool;
	assert(block_queue_can_fill(queue) && pool->available);
	queue->is_filling = true;
	pool->available--;
	Block *block = pool->spare ? pool->spare : allocate_zeroed(1, sizeof *block);
	pool->spare = block->next;
	block->next = NULL;
	block->bytes.size = 0;
	return block;
}

void block_queue_add_block(BlockQueue *queue, Block *block, Sequel sequel)
{
	*(queue->first ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	queue->size += block->bytes.size;
	queue->sequel = sequel;
	queue->is_filling = false;
	pthread_cond_broadcast(&queue->pool->filled);
}
