/*
 * Freed pieces are kept in a list per size class, and each small size is a class. A larger spare
 * piece is split before the arena grows, so the room that a growing array frees is used again.
 */
#include "state/slab.h"

enum {
	WORD = 8
};

/* Large sizes are rounded up to one of four steps in each power of two. */
static unsigned class_of(size_t *words)
{
	if (*words < SLAB_EXACT_CLASSES)
		return (unsigned)*words;
	unsigned shift = 61 - __builtin_clzll(*words);
	size_t steps = (*words + ((size_t)1 << shift) - 1) >> shift;
	*words = steps << shift;
	return SLAB_EXACT_CLASSES + (shift - 4) * 4 + (unsigned)(steps - 4);
}

static char *take_spare(Slab *slab, unsigned class)
{
	void **piece = slab->spare[class];
	slab->spare[class] = *piece;
	if (!*piece && class < SLAB_EXACT_CLASSES)
		slab->stocked &= ~(UINT64_C(1) << class);
	return (char *)piece;
}

void *slab_take(Slab *slab, size_t size)
{
	size_t words = (size + WORD - 1) / WORD;
	unsigned class = class_of(&words);
	if (slab->spare[class])
		return take_spare(slab, class);
	if (class >= SLAB_EXACT_CLASSES || slab->stocked >> class == 0)
		return arena_allocate_cold(&slab->arena, words * WORD);
	unsigned left_over = __builtin_ctzll(slab->stocked >> class);
	char *piece = take_spare(slab, class + left_over);
	slab_give(slab, piece + words * WORD, (size_t)left_over * WORD);
	return piece;
}

void slab_give(Slab *slab, void *piece, size_t size)
{
	size_t words = (size + WORD - 1) / WORD;
	unsigned class = class_of(&words);
	*(void **)piece = slab->spare[class];
	slab->spare[class] = piece;
	if (class < SLAB_EXACT_CLASSES)
		slab->stocked |= UINT64_C(1) << class;
}

void slab_free(Slab *slab)
{
	if (slab->arena.size == 0)
		return;
	arena_free(&slab->arena);
	*slab = (Slab){0};
}
