#include "base/gate.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A turn usually comes within microseconds, far sooner than a sleeping thread wakes. */
enum {
	SPINS = 2000,
	YIELDS = 200
};

static uint64_t turn_of(Ticket ticket)
{
	return (uint64_t)ticket.run << 32 | ticket.index;
}

void gate_enter(Gate *gate, Ticket ticket)
{
	if (ticket.index == 0)
		return;
	uint64_t turn = turn_of(ticket);
	for (unsigned tries = 0; gate->admitted != turn; tries++) {
		if (tries < SPINS)
			continue;
		if (tries < SPINS + YIELDS) {
			sched_yield();
			continue;
		}
		uint32_t wakeups = gate->wakeups;
		gate->sleepers++;
		if (gate->admitted != turn)
			syscall(SYS_futex, &gate->wakeups, FUTEX_WAIT_PRIVATE, wakeups, NULL, NULL, 0);
		gate->sleepers--;
	}
}

void gate_leave(Gate *gate, Ticket ticket)
{
	gate->admitted = turn_of(ticket) + 1;
	if (gate->sleepers) {
		gate->wakeups++;
		syscall(SYS_futex, &gate->wakeups, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	}
}
