/* Wraps malloc, so that no caller has to handle its failure. */
#include "util/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/error.h"

enum {
	HEAP_STEP = 64 << 20,
	STEPS_IN_LIMIT = 64,
	LARGEST_FROM_HEAP = 16 << 20
};

static uint64_t resource_limit(int resource)
{
	struct rlimit limit;
	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

uint64_t memory_address_limit(void)
{
	uint64_t addresses = resource_limit(RLIMIT_AS), data = resource_limit(RLIMIT_DATA);
	return LESSER(addresses, data);
}

void memory_init(void)
{
	uint64_t limit = memory_address_limit();
	int step = (int)LESSER(limit / STEPS_IN_LIMIT, HEAP_STEP);
	/* Each of malloc's arenas reserves 64 MiB of addresses, whatever it holds. */
	if (limit != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
	mallopt(M_TOP_PAD, step);
	mallopt(M_TRIM_THRESHOLD, 2 * step);
	mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
}

static _Thread_local const char *stage;

const char *memory_set_stage(const char *title)
{
	const char *before = stage;
	stage = title;
	return before;
}

void memory_fail(const char *cause)
{
	fprintf(stderr, "weir: %s%s%s\n", stage ? stage : "", stage ? ": " : "", cause);
	_exit(STATUS_FAILED);
}

void memory_run_out(void)
{
	memory_fail("the system has no more memory to give; lower --max-memory or -j, or raise ulimit");
}

static void *checked(void *memory)
{
	if (!memory)
		memory_run_out();
	return memory;
}

void *allocate(size_t size)
{
	return checked(malloc(GREATER(size, 1)));
}

void *allocate_zeroed(size_t count, size_t size)
{
	return checked(calloc(GREATER(count, 1), GREATER(size, 1)));
}

void *reallocate(void *memory, size_t size)
{
	return checked(realloc(memory, GREATER(size, 1)));
}

char *copy_string(const char *string)
{
	return checked(strdup(string));
}

void *grow_array(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = GREATER(GREATER(needed, 4), *capacity * 2);
	return checked(reallocarray(items, *capacity, item_size));
}
