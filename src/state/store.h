/*
 * An operator's state by key: an entry for each, in lanes, with what it takes to expire entries and
 * to save what changed. A lane belongs to whoever is inside its gate.
 */
#ifndef WEIR_STATE_STORE_H
#define WEIR_STATE_STORE_H

#include "base/gate.h"
#include "expr/aggregate.h"
#include "state/journal.h"
#include "state/slab.h"
#include "state/sorter.h"
#include "state/table.h"
#include "state/timers.h"

/* The first member of what an owner keeps for a key. */
typedef struct Entry {
	Tracked tracked;
	Timer timer;
} Entry;

typedef struct Lane {
	Gate gate;
	Table entries;
	Timers timers;
	Journal journal;
	Sorter closed;      /* what is about to be written */
	int64_t rows;       /* kept by the owner: as many as a full save has records */
	int64_t heap_bytes; /* kept by the owner: what it holds outside the table and the slab */
	bool durable;
	uint8_t tag;
	Slab slab;
} Lane;

/* A record is the store's tag, one of these, a key, and then whatever the owner adds. */
typedef enum RecordKind {
	RECORD_CLEARED, /* it has no key */
	RECORD_PUT,
	RECORD_GONE,
	RECORD_MATCHED,
	RECORD_KINDS,
} RecordKind;

typedef void EntryVisitor(void *owner, Lane *lane, Entry *entry);

/* Each may be NULL where it is not needed. */
typedef struct StoreMethods {
	EntryVisitor *release; /* frees what an entry holds on the heap */
	EntryVisitor *save_entry;
	void (*save_changed)(void *owner, Lane *lane, Tracked *thing); /* by default, an entry */
	/* Gets the rest of a record, and the entry for its key. Damage sets in->broken. */
	void (*load)(void *owner, Lane *lane, Entry *entry, RecordKind kind, PartMap parts,
	             Unpacker *in);
} StoreMethods;

typedef struct StoreSpec {
	const StoreMethods *methods;
	void *owner;
	KeyShape shape;
	size_t entry_size;
	bool durable;
	uint8_t tag; /* tells apart the records of an operator that has two stores */
} StoreSpec;

typedef struct Store {
	StoreSpec spec;
	bool cleared; /* since the last save */
	Lane lanes[LANES];
} Store;

/* The store is zeroed beforehand. */
void store_init(Store *store, StoreSpec spec);

/* Frees everything, and leaves it usable. */
void store_clear(Store *store);

void store_save(Store *store, RecordSink sink, bool everything);
bool store_load(Store *store, PartMap parts, Text record);

uint64_t store_rows(const Store *store);
uint64_t store_bytes(const Store *store);
int64_t store_earliest_timer(const Store *store);

/* Few enough keys that their entries are still in the cache when they are used. */
enum {
	STORE_FIND_KEYS = 128
};

/* The entry, or NULL, of up to STORE_FIND_KEYS keys[rows[i]]. Several threads may look at once. */
void store_find_many(const Store *store, const Key *keys, const uint32_t *rows, size_t count,
                     void **entries);

/* An entry whose timer is set for `now` or before, disarmed; or NULL. */
Entry *lane_take_due(Lane *lane, int64_t now);

/* Removes an entry, with a RECORD_GONE if it was saved as a tracked thing. */
void lane_remove(Lane *lane, Entry *entry);

static inline Key lane_key(const Lane *lane, const Entry *entry)
{
	return table_key(&lane->entries, entry);
}

static inline void lane_note_change(Lane *lane, Tracked *thing)
{
	if (lane->durable)
		journal_list(&lane->journal, thing);
}

/* Starts a record in the lane's journal; journal_end finishes it. */
Buffer *lane_begin_record(Lane *lane, RecordKind kind, const Entry *entry);

/* Brings heap_bytes up to date with an aggregate state, of which *counted bytes are in it. */
static inline void lane_count_state(Lane *lane, const AggregateSet *set, const char *state,
                                    uint32_t *counted)
{
	if (!set->owns_memory)
		return;
	uint32_t size = (uint32_t)aggregates_extra_size(set, state);
	lane->heap_bytes += (int64_t)size - *counted;
	*counted = size;
}

/* A time to which a duration can safely be added. */
static inline int64_t unpack_time(Unpacker *in)
{
	int64_t time = unpack_signed(in);
	in->broken |= time < TIME_MIN || time >= TIME_MAX;
	return in->broken ? 0 : time;
}

#endif
