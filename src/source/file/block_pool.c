/* Blocks are kept for reuse, since malloc would keep a stock of them for each thread. */
#include "source/file/block_pool.h"

#include "util/memory.h"

void block_pool_init(BlockPool *pool, size_t most)
{
	*pool = (BlockPool){.lock = PTHREAD_MUTEX_INITIALIZER, .unmade = most};
}

void block_pool_free(BlockPool *pool)
{
	for (Block *block; (block = pool->spare); pool->unmade++) {
		pool->spare = block->next;
		buffer_free(&block->bytes);
		free(block);
	}
}

Block *block_borrow(BlockPool *pool)
{
	pthread_mutex_lock(&pool->lock);
	Block *block = pool->spare;
	if (block) {
		pool->spare = block->next;
	} else if (pool->unmade) {
		pool->unmade--;
		block = allocate_zeroed(1, sizeof *block);
	}
	pthread_mutex_unlock(&pool->lock);
	if (block)
		*block = (Block){.pool = pool, .bytes = {block->bytes.bytes, 0, block->bytes.capacity}};
	return block;
}

void block_give_back(Block *block)
{
	BlockPool *pool = block->pool;
	pthread_mutex_lock(&pool->lock);
	block->next = pool->spare;
	pool->spare = block;
	pthread_mutex_unlock(&pool->lock);
}
