/* Memory that is freed all at once: with a query, a pane or a chunk. A zeroed Arena is empty. */
#ifndef WEIR_UTIL_ARENA_H
#define WEIR_UTIL_ARENA_H

#include <stdarg.h>

#include "util/error.h"
#include "util/memory.h"
#include "util/text.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
	char *next;
	size_t room;
	ArenaBlock *blocks;
	size_t size; /* of all its blocks */
} Arena;

/* A saved position in an arena. arena_rewind frees all that was allocated after it. */
typedef Arena ArenaMark;

void *arena_allocate_block(Arena *arena, size_t size) NEVER_NULL;

/* Aligned to 8 bytes, and not cleared. */
static inline void *arena_allocate(Arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size > arena->room || !arena->next)
		return arena_allocate_block(arena, size);
	void *memory = arena->next;
	arena->next += size;
	arena->room -= size;
	return memory;
}

/* For an arena that is one of many to grow by turns, which the processor does not foresee. */
static inline void *arena_allocate_cold(Arena *arena, size_t size)
{
	void *memory = arena_allocate(arena, size);
	prefetch(arena->next + LESSER(arena->room, 256));
	prefetch(arena->next + LESSER(arena->room, 256 + 64));
	return memory;
}

static inline void *arena_zeroed(Arena *arena, size_t size)
{
	return memset(arena_allocate(arena, size), 0, size);
}

#define ARENA_NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))

/* Appends a zeroed item and gives its address. Only this macro may have grown the array. */
#define ARENA_PUSH(arena, items, count)                                                            \
	((items) = arena_extend(arena, items, count, sizeof *(items)), &(items)[(count)++])
void *arena_extend(Arena *arena, void *items, size_t count, size_t item_size) NEVER_NULL;

/* Each result ends in NUL. */
char *arena_string(Arena *arena, Text text) NEVER_NULL;
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;
char *arena_vprintf(Arena *arena, const char *format, va_list arguments) NEVER_NULL;

static inline Text arena_copy(Arena *arena, Text text)
{
	return (Text){arena_string(arena, text), text.size};
}

/* About how much has been allocated. */
static inline size_t arena_used(const Arena *arena)
{
	return arena->size - arena->room;
}

static inline ArenaMark arena_mark(const Arena *arena)
{
	return *arena;
}

void arena_rewind(Arena *arena, ArenaMark mark);

/* Frees everything in the arena, but keeps enough memory to allocate as much again. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#endif
