/*
 * `admitted` is the ticket whose turn it is. A waiter spins, and now and then lets another fiber or
 * thread run. At last it sleeps on a futex.
 */
#include "util/ordered_lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/fibers.h"

/* A turn usually comes within microseconds, far sooner than a sleeping thread could be woken. */
enum {
	SPINS_PER_YIELD = 64,
	SPINS = 100 * SPINS_PER_YIELD,
};

/* Leaves the core to the thread that shares it, which may well be the one that is waited for. */
static inline void relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

void ordered_lock_acquire(OrderedLock *lock, Ticket ticket)
{
	fiber_give_way();
	if (ticket.index == 0)
		return;
	uint64_t turn = ticket_turn(ticket);
	for (unsigned tries = 1; lock->admitted != turn; tries++) {
		if (tries < SPINS && tries % SPINS_PER_YIELD) {
			relax();
			continue;
		}
		if (fiber_wait(&lock->admitted, turn))
			continue;
		if (tries < SPINS) {
			sched_yield();
			continue;
		}
		uint32_t wakeups = lock->wakeups;
		lock->sleepers++;
		if (lock->admitted != turn)
			syscall(SYS_futex, &lock->wakeups, FUTEX_WAIT_PRIVATE, wakeups, NULL, NULL, 0);
		lock->sleepers--;
	}
}

void ordered_lock_release(OrderedLock *lock, Ticket ticket)
{
	lock->admitted = ticket_turn(ticket) + 1;
	if (lock->sleepers) {
		lock->wakeups++;
		syscall(SYS_futex, &lock->wakeups, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	}
}

void ordered_lock_abandon(OrderedLock *lock, Ticket ticket)
{
	if (lock->admitted <= ticket_turn(ticket))
		ordered_lock_release(lock, ticket);
}
