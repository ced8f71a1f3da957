/* A limited number of buffers, which threads borrow to hold what they unpack ahead of its turn. */
#ifndef WEIR_SOURCE_FILE_BLOCK_POOL_H
#define WEIR_SOURCE_FILE_BLOCK_POOL_H

#include <pthread.h>

#include "util/buffer.h"

typedef struct Block {
	struct Block *next;
	struct BlockPool *pool;
	Buffer bytes;
} Block;

typedef struct BlockPool {
	pthread_mutex_t lock;
	Block *spare;
	size_t unmade; /* how many more it may make */
} BlockPool;

void block_pool_init(BlockPool *pool, size_t most);
void block_pool_free(BlockPool *pool); /* every block has been given back */

/* An empty block, or NULL if all are lent. */
Block *block_borrow(BlockPool *pool);
void block_give_back(Block *block);

#endif
