/*
 * A gate lets the tasks of a parallel run through one at a time, in the order of their tickets.
 * Every task of a run must leave each gate that any of them uses. A task waits only for earlier
 * ones, so gates cannot deadlock. A zeroed Gate is ready.
 */
#ifndef WEIR_BASE_GATE_H
#define WEIR_BASE_GATE_H

#include <stdatomic.h>
#include <stdint.h>

/* Runs are numbered so that gates need no reset between them. */
typedef struct Ticket {
	uint32_t run;
	uint32_t index;
} Ticket;

typedef struct Gate {
	_Atomic uint64_t admitted;
	_Atomic uint32_t sleepers;
	_Atomic uint32_t wakeups;
	char own_cache_line[48];
} Gate;

/* Waits for the ticket's turn. Entering again before leaving does nothing. */
void gate_enter(Gate *gate, Ticket ticket);
void gate_leave(Gate *gate, Ticket ticket);

#endif
