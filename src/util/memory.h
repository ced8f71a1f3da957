/* The heap. Running out ends the process, which a checkpoint survives like any other crash. */
#ifndef WEIR_UTIL_MEMORY_H
#define WEIR_UTIL_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define NEVER_NULL __attribute__((returns_nonnull))

/* For hot code that is compiled anew for each constant that it is given. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Call once at start-up. It makes the heap grow in steps large enough for huge pages. */
void memory_init(void);

/* The lesser of ulimit -v and -d. */
uint64_t memory_address_limit(void);

/* Names the stage that this thread works for, or NULL, and returns the one before. */
const char *memory_set_stage(const char *title);

/* Ends the process with a message that names that stage. */
_Noreturn void memory_fail(const char *cause);
_Noreturn void memory_run_out(void);

void *allocate(size_t size) NEVER_NULL;
void *allocate_zeroed(size_t count, size_t size) NEVER_NULL;
void *reallocate(void *memory, size_t size) NEVER_NULL;
char *copy_string(const char *string) NEVER_NULL;

/* The empty asm keeps GCC from deciding that this does nothing and dropping the call. */
static inline void prefetch(const void *memory)
{
	__builtin_prefetch(memory);
	__asm__ volatile("");
}

static inline void prefetch_span(const void *start, size_t size)
{
	for (size_t at = 0; at + 1 < size; at += 64)
		prefetch((const char *)start + at);
	prefetch((const char *)start + size - 1);
}

/* Returns `items` with room for `needed` of them, at least doubling *capacity when it must. */
void *grow_array(void *items, size_t *capacity, size_t needed, size_t item_size) NEVER_NULL;

#define RESERVE(items, capacity, needed)                                                           \
	((items) = (items) && (needed) <= (capacity)                                                   \
	               ? (items)                                                                       \
	               : grow_array(items, &(capacity), needed, sizeof *(items)))

#endif
