/*
 * A large region follows a header that says whether it is mapped. A small one is plain malloc until
 * the budget is spent. After that it is a piece of a shared file, which is known by
 * its address, and is used again but never given back.
 *
 * Any thread may touch a mapped page at any time, so a thread of its own watches how much is
 * resident. Letting the pages go is safe meanwhile: the kernel keeps their contents, in its cache
 * or on disk, and brings each back when it is next touched.
 */
#include "util/region.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/budget.h"
#include "util/temporary.h"

enum {
	THREAD_CACHED = 1 << 10, /* malloc keeps such blocks for each thread */
	LARGE = 256 << 10,
	LEAST_RESIDENT = 8 << 20, /* mapped pages get this much room, however full the heap is */
	SHORTEST_NAP = 1000,      /* in microseconds */
	LONGEST_NAP = 16000,
	COPY_STEP = 2 << 20,
	PIECE_STEP = 16,
	PIECE_CLASSES = 64,
	FIRST_SHARED_FILE = 8 << 20, /* each later one is a quarter larger */
	SHARED_FILES = 64,
	BYTES_UNCHECKED = 64 << 10, /* of one thread's small regions, between looks at the budget */
};

typedef struct Mapping {
	struct Mapping *previous, *next;
	void *start;
	size_t size;
} Mapping;

typedef struct Header {
	_Alignas(16) Mapping *mapping; /* NULL if the region is on the heap */
} Header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping mappings = {&mappings, &mappings, NULL, 0}; /* the head of a ring */
static bool is_watched;

/* It ends when nothing is mapped. It naps longer while nothing changes. */
static void *watch(void *unused)
{
	uint64_t least = budget_measure().mapped, before = 0;
	for (unsigned nap = SHORTEST_NAP;; usleep(nap)) {
		MemoryUse use = budget_measure();
		nap = use.mapped == before ? LESSER(2 * nap, LONGEST_NAP) : SHORTEST_NAP;
		before = use.mapped;
		bool is_over =
			use.heap + use.mapped > budget_workable_bytes() && use.mapped > least + LEAST_RESIDENT;
		pthread_mutex_lock(&lock);
		for (Mapping *each = mappings.next; is_over && each != &mappings; each = each->next)
			madvise(each->start, each->size, MADV_DONTNEED);
		bool goes_on = is_watched = mappings.next != &mappings;
		pthread_mutex_unlock(&lock);
		if (!goes_on)
			return unused;
	}
}

static void start_watching(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_t thread;
	is_watched = pthread_create(&thread, NULL, watch, NULL) == 0;
	if (is_watched)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static _Noreturn void give_up(const char *cause)
{
	temporary_abandon();
	memory_fail(cause);
}

/* The file gets all its blocks now, since a full disk would later be a signal and not an error. */
static void *map_file(size_t size)
{
	Error error;
	int descriptor = temporary_file_create(&error);
	if (descriptor < 0)
		give_up(error.message);
	do
		errno = posix_fallocate(descriptor, 0, (off_t)size);
	while (errno == EINTR);
	if (errno) {
		fail_temporary_file("written", &error);
		give_up(error.message);
	}
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
	if (start == MAP_FAILED)
		give_up("out of addresses; raise ulimit -v");
	close(descriptor);
	return start;
}

static Header *create_mapped(size_t size)
{
	Header *header = map_file(size);
	Mapping *mapping = header->mapping = allocate(sizeof *mapping);
	pthread_mutex_lock(&lock);
	*mapping = (Mapping){mappings.previous, &mappings, header, size};
	mapping->previous->next = mappings.previous = mapping;
	if (!is_watched)
		start_watching();
	pthread_mutex_unlock(&lock);
	return header;
}

static void destroy_mapped(Mapping *mapping)
{
	pthread_mutex_lock(&lock);
	mapping->previous->next = mapping->next;
	mapping->next->previous = mapping->previous;
	pthread_mutex_unlock(&lock);
	munmap(mapping->start, mapping->size);
	free(mapping);
}

static struct {
	pthread_mutex_t lock;
	struct {
		char *start;
		size_t size;
	} files[SHARED_FILES];
	_Atomic size_t count;
	size_t used;                /* of the last file */
	void *spare[PIECE_CLASSES]; /* each piece leads to the next of its size */
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local size_t unchecked;
static _Thread_local bool is_full; /* the heap, when this thread last looked */

/* Rounds a size up, to one of four steps in each power of two. */
static void **spare_pieces(size_t *size)
{
	size_t below = (GREATER(*size, 1) - 1) / PIECE_STEP;
	unsigned shift = below < 8 ? 0 : 61 - __builtin_clzll(below);
	*size = (((below >> shift) + 1) << shift) * PIECE_STEP;
	return &shared.spare[4 * (size_t)shift + (below >> shift)];
}

static void *cut_piece(size_t size)
{
	size_t count = shared.count, last = count ? shared.files[count - 1].size : 0;
	if (shared.used + size > last) {
		if (count == SHARED_FILES)
			give_up("out of addresses");
		/* Making a file takes small regions too, and this thread holds their lock. */
		unchecked = 0;
		is_full = false;
		size_t next = count ? last + last / 4 : FIRST_SHARED_FILE;
		shared.files[count].start = (char *)(create_mapped(sizeof(Header) + next) + 1);
		shared.files[count].size = next;
		shared.used = 0;
		shared.count = ++count;
	}
	shared.used += size;
	return shared.files[count - 1].start + shared.used - size;
}

static void *take_piece(size_t size)
{
	void **spare = spare_pieces(&size);
	pthread_mutex_lock(&shared.lock);
	void **piece = *spare;
	if (piece)
		*spare = *piece;
	else
		piece = cut_piece(size);
	pthread_mutex_unlock(&shared.lock);
	return piece;
}

static void give_piece(void **piece, size_t size)
{
	void **spare = spare_pieces(&size);
	pthread_mutex_lock(&shared.lock);
	*piece = *spare;
	*spare = piece;
	pthread_mutex_unlock(&shared.lock);
}

static bool is_piece(const void *region)
{
	for (size_t i = shared.count; i-- > 0;)
		if ((uintptr_t)region - (uintptr_t)shared.files[i].start < shared.files[i].size)
			return true;
	return false;
}

static bool heap_has_room(size_t small_size)
{
	if ((unchecked += small_size) >= BYTES_UNCHECKED) {
		unchecked = 0;
		is_full = budget_is_spent();
	}
	return !is_full;
}

static void *create_large(size_t size, bool is_zeroed)
{
	size += sizeof(Header);
	if (!budget_grant(size))
		return create_mapped(size) + 1;
	Header *header = is_zeroed ? allocate_zeroed(1, size) : allocate(size);
	header->mapping = NULL;
	return header + 1;
}

void *region_allocate(size_t size)
{
	if (size >= LARGE)
		return create_large(size, false);
	return heap_has_room(size) ? allocate(size) : take_piece(size);
}

void *region_allocate_part(size_t size, size_t held)
{
	bool maps = size >= LARGE && budget_is_tight() && held >= budget_workable_bytes() / 4;
	return maps ? create_mapped(sizeof(Header) + size) + 1 : region_allocate(size);
}

void *region_allocate_zeroed(size_t size)
{
	if (size >= LARGE)
		return create_large(size, true);
	return heap_has_room(size) ? allocate_zeroed(1, size) : memset(take_piece(size), 0, size);
}

void region_free(void *region, size_t size)
{
	if (!region || size < LARGE) {
		if (region && is_piece(region))
			give_piece(region, size);
		else
			free(region);
		return;
	}
	Header *header = (Header *)region - 1;
	if (header->mapping)
		destroy_mapped(header->mapping);
	else
		free(header);
}

bool region_is_mapped(const void *region, size_t size)
{
	return size >= LARGE && ((const Header *)region - 1)->mapping;
}

/* Lets go about COPY_STEP bytes of a region, from a multiple of that, if it is mapped. */
static void let_go(void *region, size_t size, size_t start)
{
	if (region_is_mapped(region, size))
		madvise((char *)region - sizeof(Header) + start, COPY_STEP, MADV_DONTNEED);
}

/* A long copy touches pages faster than the watcher could let them go. */
static void copy_region(char *to, size_t to_size, char *from, size_t from_size)
{
	size_t size = LESSER(from_size, to_size), done = 0;
	for (; size - done > COPY_STEP; done += COPY_STEP) {
		memcpy(to + done, from + done, COPY_STEP);
		let_go(to, to_size, done);
		let_go(from, from_size, done);
	}
	memcpy(to + done, from + done, size - done);
}

void *region_resize(void *region, size_t size, size_t new_size)
{
	if (!region)
		return region_allocate(new_size);
	/* realloc locks the heap of the thread that made a block; freeing a small one does not. */
	if (size > THREAD_CACHED && size < LARGE && new_size < LARGE && !is_piece(region) &&
	    heap_has_room(new_size))
		return reallocate(region, new_size);
	Header *header = size < LARGE ? NULL : (Header *)region - 1;
	if (header && !header->mapping && new_size >= LARGE && budget_grant(new_size))
		return (Header *)reallocate(header, sizeof *header + new_size) + 1;
	void *moved = region_allocate(new_size);
	copy_region(moved, new_size, region, size);
	region_free(region, size);
	return moved;
}

void *region_grow_array(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t size = *capacity * item_size;
	*capacity = GREATER(GREATER(needed, 4), *capacity * 2);
	return region_resize(items, size, *capacity * item_size);
}
