/* Wraps makecontext and swapcontext. Fiber 0 runs on the thread's own stack. */
#include "util/fibers.h"

#include <assert.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "util/memory.h"

enum {
	STACK_SIZE = 8 << 20, /* as a thread's; only what is used takes memory */
	GUARD_SIZE = 64 << 10,
};

typedef struct Fiber {
	ucontext_t registers;
	char *stack;
	bool is_running; /* it has been started, and has not ended */
	_Atomic uint64_t rank;
	const _Atomic uint64_t *word; /* that it waits for, or NULL */
	uint64_t value;
} Fiber;

struct Fibers {
	FiberJob *job;
	void *context;
	unsigned count, started;
	bool has_run_out; /* some fiber has ended, so a new one would find no work */
	Fiber *current;
	Fiber items[];
};

static _Thread_local Fibers *own;

/* Only a sanitizer defines it. */
extern void sanitizer_print_stack(void) __asm__("__sanitizer_print_stack_trace")
	__attribute__((weak));

bool fibers_are_usable(void)
{
	return !sanitizer_print_stack;
}

Fibers *fibers_create(unsigned count)
{
	Fibers *fibers = allocate_zeroed(1, sizeof *fibers + count * sizeof(Fiber));
	fibers->count = count;
	return fibers;
}

void fibers_destroy(Fibers *fibers)
{
	for (unsigned i = 0; fibers && i < fibers->count; i++)
		if (fibers->items[i].stack)
			munmap(fibers->items[i].stack, STACK_SIZE);
	free(fibers);
}

static bool can_go_on(const Fiber *fiber)
{
	return !fiber->word || *fiber->word == fiber->value;
}

/* Of the other fibers, the lowest; or the lowest that can go on. NULL if there is none. */
static Fiber *find_lowest(bool must_go_on)
{
	Fiber *lowest = NULL;
	for (Fiber *fiber = own->items; fiber < own->items + own->started; fiber++)
		if (fiber != own->current && fiber->is_running && (!lowest || fiber->rank < lowest->rank) &&
		    (!must_go_on || can_go_on(fiber)))
			lowest = fiber;
	return lowest;
}

static void switch_to(Fiber *next)
{
	Fiber *self = own->current;
	const char *stage = memory_set_stage(NULL);
	own->current = next;
	swapcontext(&self->registers, &next->registers);
	memory_set_stage(stage);
}

/* Fiber 0 is resumed once more, after the last of the others has ended. */
static void run_current(void)
{
	Fiber *self = own->current;
	own->job(own->context, (unsigned)(self - own->items));
	self->is_running = false;
	own->has_run_out = true;
	Fiber *next = find_lowest(false);
	if (next || self != own->items)
		switch_to(next ? next : own->items);
}

static void prepare_start(ucontext_t *registers, char *stack)
{
	getcontext(registers);
	registers->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
	makecontext(registers, run_current, 0);
}

static Fiber *start_fiber(void)
{
	if (own->started == own->count || own->has_run_out)
		return NULL;
	Fiber *fiber = &own->items[own->started];
	if (!fiber->stack) {
		void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
		                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
		if (stack == MAP_FAILED)
			return NULL;
		mprotect(stack, GUARD_SIZE, PROT_NONE);
		fiber->stack = stack;
	}
	prepare_start(&fiber->registers, fiber->stack);
	fiber->is_running = true;
	fiber->word = NULL;
	own->started++;
	return fiber;
}

void fibers_run(Fibers *fibers, FiberJob *job, void *context)
{
	if (fibers->count == 1) {
		job(context, 0);
		return;
	}
	assert(!own);
	own = fibers;
	own->has_run_out = false;
	own->job = job;
	own->context = context;
	own->started = 1;
	own->current = own->items;
	own->current->is_running = true;
	run_current();
	own = NULL;
}

void fiber_set_rank(uint64_t rank)
{
	if (own)
		atomic_store_explicit(&own->current->rank, rank, memory_order_relaxed);
}

void fiber_give_way(void)
{
	Fiber *other = own ? find_lowest(true) : NULL;
	if (other && other->rank < own->current->rank)
		switch_to(other);
}

static void wait_in(Fiber *next, const _Atomic uint64_t *word, uint64_t value)
{
	Fiber *self = own->current;
	self->word = word;
	self->value = value;
	switch_to(next);
	self->word = NULL;
}

/* The caller ranks just below the idle, so that they give way to it before they take more work. */
void fiber_await_idle(void)
{
	fiber_set_rank(FIBER_IDLE - 1);
	for (Fiber *busy; own && (busy = find_lowest(false)) && busy->rank < FIBER_IDLE - 1;)
		wait_in(busy, &busy->rank, FIBER_IDLE);
}

bool fiber_wait(const _Atomic uint64_t *word, uint64_t value)
{
	if (!own)
		return false;
	Fiber *self = own->current, *next = find_lowest(true);
	if (!next)
		next = start_fiber();
	if (!next) {
		next = find_lowest(false);
		if (!next || next->rank > self->rank)
			return false;
	}
	wait_in(next, word, value);
	return true;
}
