/*
 * A huge page is usually far cheaper to get than its 512 small ones. But the kernel may have to
 * compact memory for it, and a virtual machine may have to ask its host, having given its large
 * free blocks back. Then it costs several times as much as they do. So now and then one is timed.
 */
#include "util/huge_pages.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#include "util/clock.h"

enum {
	HUGE_PAGE = 2 << 20,
	ADVISED_AHEAD = 4 * HUGE_PAGE, /* so that the heap's next blocks get whole pages */
	BYTES_BETWEEN_TRIALS = 8 << 20,
};

#define SLOW MILLISECOND /* about what the small pages would take */

static int64_t thread_time(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return timespec_micros(time);
}

/* The page is given back, and is then the next that the heap gets, so its cost is not wasted. */
static bool next_page_is_slow(void)
{
	size_t size = 2 * (size_t)HUGE_PAGE;
	char *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (trial == MAP_FAILED)
		return false;
	madvise(trial, size, MADV_HUGEPAGE);
	int64_t start = thread_time();
	*(volatile char *)(trial + -(uintptr_t)trial % HUGE_PAGE) = 1;
	bool is_slow = thread_time() - start > SLOW;
	munmap(trial, size);
	return is_slow;
}

/* After a slow page, the next trial waits until four times as much has been asked for. */
static bool are_worth_it(size_t size)
{
	static _Atomic uint64_t asked, next_trial = BYTES_BETWEEN_TRIALS;
	static _Atomic bool are_slow;
	uint64_t total = atomic_fetch_add(&asked, size) + size, due = next_trial;
	if (total >= due &&
	    atomic_compare_exchange_strong(&next_trial, &due, total + BYTES_BETWEEN_TRIALS)) {
		are_slow = next_page_is_slow();
		if (are_slow)
			next_trial = 4 * total;
	}
	return !are_slow;
}

/* madvise is only advice, so it does no harm if it fails or the range runs past the heap. */
void advise_huge_pages(void *block, size_t size)
{
	size_t into_page = (uintptr_t)block % HUGE_PAGE;
	if (are_worth_it(size))
		madvise((char *)block - into_page, into_page + size + ADVISED_AHEAD, MADV_HUGEPAGE);
}
