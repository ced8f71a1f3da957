/* The heap. Running out ends the process, which a checkpoint survives like any other crash. */
#ifndef WEIR_BASE_MEMORY_H
#define WEIR_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define NEVER_NULL __attribute__((returns_nonnull))

/* For hot code that is compiled anew for each constant that it is given. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Call once, first: has the heap grow in steps that huge pages can fill. */
void memory_init(void);

/*
 * Says that a new block is part of something large that is read at random, where a miss in the TLB
 * costs as much as one in the cache. It and what is allocated next then get huge pages.
 */
void memory_expect_much(void *block, size_t size);

void *allocate(size_t size) NEVER_NULL;
void *allocate_zeroed(size_t count, size_t size) NEVER_NULL;
void *reallocate(void *memory, size_t size) NEVER_NULL;
char *copy_string(const char *string) NEVER_NULL;

/* GCC takes a function that only prefetches to do nothing, and drops its calls; the asm stops it.
 */
static inline void prefetch(const void *memory)
{
	__builtin_prefetch(memory);
	__asm__ volatile("");
}

/* Returns `items` with room for `needed` of them, at least doubling *capacity when it must. */
void *grow_array(void *items, size_t *capacity, size_t needed, size_t item_size) NEVER_NULL;

#define RESERVE(items, capacity, needed)                                                           \
	((items) = (items) && (needed) <= (capacity)                                                   \
	               ? (items)                                                                       \
	               : grow_array(items, &(capacity), needed, sizeof *(items)))

#endif
