/* The rows of one side of a join, held by key and then by time until the watermark passes them. */
#ifndef WEIR_STATE_ROW_BUFFER_H
#define WEIR_STATE_ROW_BUFFER_H

#include "state/row.h"
#include "state/store.h"

/* As a lifetime: never to be dropped. */
#define FOREVER TIME_MAX

typedef struct KeyRows {
	Entry entry;
	TimeIndex rows;   /* of KeptRow */
	uint64_t periods; /* a bit for each period that has had a row, numbered modulo 64 */
} KeyRows;

typedef struct RowBuffer {
	RowShape shape;
	int64_t lifetime;     /* a row goes when the watermark is this far past its time, */
	int64_t superseded;   /* or this far past the time of its key's next row */
	bool drops_matched;   /* or once it has matched */
	bool timed;           /* there is a watermark, so timers are worth their cost */
	bool logs_expiry;     /* so that loading needs no watermark */
	unsigned period_bits; /* a period is 2^bits µs; best just over the range of a search */
	uint64_t old_rows;    /* how many it held when the micro-batch began; its owner keeps this */
	Store store;
} RowBuffer;

/* The fields before `store` are set beforehand, and the store is zeroed. */
void row_buffer_init(RowBuffer *buffer, KeyShape keys, bool durable, uint8_t tag);

void row_buffer_add(RowBuffer *buffer, StatePartition *partition, KeyRows *key, int64_t time,
                    Text packed, bool matched);

static inline uint64_t row_buffer_period(const RowBuffer *buffer, int64_t time)
{
	return UINT64_C(1) << ((uint64_t)time >> buffer->period_bits & 63);
}

/* False if the key surely has no row in [from, to]. It spares most searches that find nothing. */
static inline bool row_buffer_may_hold(const RowBuffer *buffer, const KeyRows *key, int64_t from,
                                       int64_t to)
{
	return (uint64_t)(to - from) >> buffer->period_bits ||
	       key->periods & (row_buffer_period(buffer, from) | row_buffer_period(buffer, to));
}

/* Turns ROW_JUST_MATCHED into ROW_MATCHED for a key's rows in [from, to], and logs it. */
void row_buffer_confirm_matches(RowBuffer *buffer, StatePartition *partition, KeyRows *key,
                                int64_t from, int64_t to);

/* Drops a key's rows that the watermark has passed, showing each to `dropped` unless it is NULL. */
typedef void RowVisitor(StatePartition *partition, const KeyRows *key, TimeIndexEntry row);
void row_buffer_expire_key(RowBuffer *buffer, StatePartition *partition, KeyRows *key,
                           int64_t watermark, RowVisitor *dropped);

/* The same for every key. Unless expiry was logged, this must be called after loading. */
void row_buffer_expire(RowBuffer *buffer, int64_t watermark);

/*
 * The same for every key of a partition, by copying the rows that stay and freeing all else. If few
 * stay, that is far quicker, and later rows are not scattered among the holes.
 */
bool row_buffer_should_renew(const RowBuffer *buffer, int64_t watermark);
void row_buffer_renew(RowBuffer *buffer, StatePartition *partition, int64_t watermark,
                      RowVisitor *dropped);

#endif
