/*
 * An operator's keyed state: an entry for each key, with timers to expire entries and a change log
 * to save them. It is split into partitions, and only the holder of a partition's lock may change
 * it.
 */
#ifndef WEIR_STATE_STORE_H
#define WEIR_STATE_STORE_H

#include "expr/aggregates/aggregate.h"
#include "state/change_log.h"
#include "state/hash_table.h"
#include "state/slab.h"
#include "state/sorter.h"
#include "state/time_index.h"
#include "state/timers.h"
#include "util/ordered_lock.h"

/* The first member of what an owner keeps for a key. */
typedef struct Entry {
	Tracked tracked;
	Timer timer;
} Entry;

typedef struct StatePartition {
	OrderedLock lock;
	HashTable entries;
	Timers timers;
	ChangeLog change_log;
	Sorter closed;      /* results that are about to be written */
	int64_t rows;       /* kept by the owner: as many as a full save has records */
	int64_t heap_bytes; /* kept by the owner: what it holds outside the table and the slab */
	bool durable;
	uint8_t tag;
	Slab slab;
} StatePartition;

/* A record is the store's tag, one of these, a key, and then whatever the owner adds. */
typedef enum RecordKind {
	RECORD_CLEARED, /* it has no key */
	RECORD_PUT,
	RECORD_GONE,
	RECORD_MATCHED,
	RECORD_AMENDMENT = RECORD_MATCHED, /* a store has records of only one of these two */
	RECORD_KINDS,
} RecordKind;

typedef void EntryVisitor(void *owner, StatePartition *partition, Entry *entry);

/* Each may be NULL where it is not needed. */
typedef struct StoreMethods {
	EntryVisitor *release; /* frees what an entry holds on the heap */
	EntryVisitor *save_entry;
	/* Saves an item of the change log. Without it, the items are entries. */
	void (*save_changed)(void *owner, StatePartition *partition, Tracked *item);
	/* Gets the rest of a record, and the entry for its key. Damage sets in->broken. */
	void (*load)(void *owner, StatePartition *partition, Entry *entry, RecordKind kind,
	             PartMap parts, Unpacker *in);
	/* Where an entry lists its items, so that they can be prefetched. */
	const TimeIndex *(*index_of)(const Entry *entry);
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
	StatePartition partitions[STATE_PARTITIONS];
} Store;

/* The store is zeroed beforehand. */
void store_init(Store *store, StoreSpec spec);

/* Frees everything, and leaves it usable. */
void store_clear(Store *store);

void store_save(Store *store, RecordSink sink, bool everything);
bool store_load(Store *store, PartMap parts, Text record);

/* Finds the key of a saved record. False if it has none, or is damaged. */
bool store_record_key(const Store *store, PartMap parts, Text record, Arena *arena, Key *key);

uint64_t store_rows(const Store *store);
uint64_t store_bytes(const Store *store);
uint64_t store_heap_bytes(const Store *store); /* of those, what its owner holds on the heap */
int64_t store_earliest_timer(const Store *store);

/* Few enough keys that their entries are still in the cache when they are used. */
enum {
	STORE_FIND_KEYS = 128
};

/* Finds the entry, or NULL, for each keys[rows[i]]. Several threads may call it at once. */
void store_find_many(const Store *store, const Key *keys, const uint32_t *rows, size_t count,
                     void **entries);

/* Some entries to visit, whose cache misses have been overlapped. */
typedef struct EntryGroup {
	Entry *items[32];
	size_t count;
} EntryGroup;

/* Each is false if there are no more. The first goes as table_next, the second disarms them. */
bool store_next_group(const Store *store, const StatePartition *partition, size_t *cursor,
                      EntryGroup *group);
bool store_take_due_group(const Store *store, StatePartition *partition, int64_t now,
                          EntryGroup *group);

/* An entry whose timer is set for `now` or before, disarmed; or NULL. */
Entry *partition_take_due(StatePartition *partition, int64_t now);

/* Removes an entry, and logs a RECORD_GONE if the checkpoint holds it. */
void partition_remove(StatePartition *partition, Entry *entry);

static inline Key partition_key(const StatePartition *partition, const Entry *entry)
{
	return table_key(&partition->entries, entry);
}

static inline void partition_note_change(StatePartition *partition, Tracked *item)
{
	if (partition->durable)
		change_log_list(&partition->change_log, item);
}

/* Starts a record in the partition's change log; change_log_end finishes it. */
Buffer *partition_begin_record(StatePartition *partition, RecordKind kind, const Entry *entry);

/* Updates heap_bytes for an aggregate state. *counted is how much of it was counted before. */
static inline void partition_count_state(StatePartition *partition, const AggregateSet *set,
                                         const char *state, size_t *counted)
{
	if (!set->owns_memory)
		return;
	size_t size = aggregates_extra_size(set, state);
	partition->heap_bytes += (int64_t)size - (int64_t)*counted;
	*counted = size;
}

/* Reads a time, and sets in->broken unless a duration can safely be added to it. */
static inline int64_t unpack_time(Unpacker *in)
{
	int64_t time = unpack_signed(in);
	in->broken |= time < TIME_MIN || time >= TIME_MAX;
	return in->broken ? 0 : time;
}

#endif
