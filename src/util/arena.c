/*
 * An arena is a chain of blocks, and allocates by advancing through the newest. Blocks start small,
 * because a query may hold an arena for each of many tiny panes.
 */
#include "util/arena.h"

#include <stdio.h>

#include "util/huge_pages.h"
#include "util/region.h"

enum {
	FIRST_BLOCK = 256,
	LARGEST_STEP = 1 << 20,
	LARGEST_KEPT = 16 << 20
};

struct ArenaBlock {
	ArenaBlock *older;
	size_t size;
	char bytes[];
};

static ArenaBlock *create_block(size_t size, ArenaBlock *older, size_t held)
{
	ArenaBlock *block = region_allocate_part(sizeof *block + size, held);
	*block = (ArenaBlock){older, size};
	return block;
}

void *arena_allocate_block(Arena *arena, size_t size)
{
	size_t step = LESSER(GREATER(arena->size / 2, FIRST_BLOCK), LARGEST_STEP);
	/* A block may be a mapped file, and a process can have only so many of those. */
	size_t capacity = GREATER(GREATER(size, step), arena->size / 256 & ~(size_t)7);
	ArenaBlock *block = create_block(capacity, arena->blocks, arena->size);
	if (step == LARGEST_STEP)
		advise_huge_pages(block, capacity);
	*arena = (Arena){block->bytes + size, capacity - size, block, arena->size + capacity};
	return block->bytes;
}

void *arena_extend(Arena *arena, void *items, size_t count, size_t item_size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if (items && (count & (count - 1)) != 0)
		return items;
	void *larger = arena_zeroed(arena, GREATER(count * 2, 1) * item_size);
	return items ? memcpy(larger, items, count * item_size) : larger;
}

char *arena_string(Arena *arena, Text text)
{
	char *copy = arena_allocate(arena, text.size + 1);
	bytes_copy(copy, text.bytes, text.size);
	copy[text.size] = '\0';
	return copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
{
	va_list again;
	va_copy(again, arguments);
	size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
	va_end(again);
	char *string = arena_allocate(arena, size);
	vsnprintf(string, size, format, arguments);
	return string;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *string = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return string;
}

void arena_rewind(Arena *arena, ArenaMark mark)
{
	while (arena->blocks != mark.blocks) {
		ArenaBlock *block = arena->blocks;
		arena->blocks = block->older;
		region_free(block, sizeof *block + block->size);
	}
	*arena = mark;
}

void arena_reset(Arena *arena)
{
	ArenaBlock *block = arena->blocks;
	if (!block)
		return;
	if (block->older || block->size > LARGEST_KEPT) {
		size_t size = LESSER(arena->size, LARGEST_KEPT);
		arena_free(arena);
		block = create_block(size, NULL, 0);
	}
	*arena = (Arena){block->bytes, block->size, block, block->size};
}

void arena_free(Arena *arena)
{
	arena_rewind(arena, (ArenaMark){0});
}
