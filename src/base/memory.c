#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("weir: out of memory\n", stderr);
		_exit(STATUS_FAILED);
	}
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
