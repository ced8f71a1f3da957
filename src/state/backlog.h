/*
 * Rows held by key and then by time, until the watermark has passed them: a side of a join, or what
 * a rolling stage has yet to write.
 */
#ifndef WEIR_STATE_BACKLOG_H
#define WEIR_STATE_BACKLOG_H

#include "state/row.h"
#include "state/store.h"

/* As a lifetime: never to be dropped. */
#define FOREVER TIME_MAX

typedef struct KeyRows {
	Entry entry;
	Timeline rows;    /* of KeptRow */
	uint64_t periods; /* a bit for each period that has had a row, counted round and round */
} KeyRows;

typedef struct Backlog {
	RowShape shape;
	int64_t lifetime;     /* a row goes when the watermark is this far past its time, */
	int64_t superseded;   /* or this far past the time of its key's next row */
	bool drops_matched;   /* or once it has matched */
	bool timed;           /* there is a watermark, so timers are worth their cost */
	unsigned period_bits; /* a period is two to this power; best just over a search's length */
	Store store;
} Backlog;

/* The fields before `store` are set beforehand, and the store is zeroed. */
void backlog_init(Backlog *backlog, KeyShape keys, bool durable, uint8_t tag);

void backlog_add(Backlog *backlog, Lane *lane, KeyRows *key, int64_t time, Text packed,
                 bool matched);

static inline uint64_t backlog_period(const Backlog *backlog, int64_t time)
{
	return UINT64_C(1) << ((uint64_t)time >> backlog->period_bits & 63);
}

/* False if the key surely has no row in [from, to]. It spares most searches that find nothing. */
static inline bool backlog_may_hold(const Backlog *backlog, const KeyRows *key, int64_t from,
                                    int64_t to)
{
	return (uint64_t)(to - from) >> backlog->period_bits ||
	       key->periods & (backlog_period(backlog, from) | backlog_period(backlog, to));
}

/* Turns ROW_JUST_MATCHED into ROW_MATCHED for a key's rows in [from, to], and journals it. */
void backlog_confirm_matches(Backlog *backlog, Lane *lane, KeyRows *key, int64_t from, int64_t to);

/* Drops a key's rows that the watermark has passed, showing each to `dropped` unless it is NULL. */
typedef void RowVisitor(Lane *lane, const KeyRows *key, Moment row);
void backlog_expire_key(Backlog *backlog, Lane *lane, KeyRows *key, int64_t watermark,
                        RowVisitor *dropped);

/* The same for every key. No record says that a row has expired, so this follows loading. */
void backlog_expire(Backlog *backlog, int64_t watermark);

#endif
