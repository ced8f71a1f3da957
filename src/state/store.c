/*
 * A save puts the records of the change log, and then one for each item that is listed as changed.
 * Loading replays them in order, through the owner's `load` method.
 */
#include "state/store.h"

#include <assert.h>

#include "checkpoint/log_size.h"

void store_init(Store *store, StoreSpec spec)
{
	assert(spec.entry_size >= sizeof(Entry));
	assert(!spec.durable || (spec.methods->save_entry && spec.methods->load));
	store->spec = spec;
	for (StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++) {
		table_init(&partition->entries, spec.shape, spec.entry_size);
		partition->durable = spec.durable;
		partition->tag = spec.tag;
	}
}

void store_clear(Store *store)
{
	EntryVisitor *release = store->spec.methods->release;
	for (StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++) {
		size_t cursor = 0;
		for (Entry *entry; release && (entry = table_next(&partition->entries, &cursor));)
			release(store->spec.owner, partition, entry);
		table_free(&partition->entries);
		timers_free(&partition->timers);
		change_log_free(&partition->change_log);
		sorter_free(&partition->closed);
		slab_free(&partition->slab);
		partition->rows = partition->heap_bytes = 0;
	}
	store->cleared = true;
}

static bool prefetch_group(const StoreMethods *methods, const EntryGroup *group)
{
	for (size_t i = 0; methods->index_of && i < group->count; i++)
		time_index_prefetch(methods->index_of(group->items[i]));
	for (size_t i = 0; methods->index_of && i < group->count; i++)
		time_index_prefetch_items(methods->index_of(group->items[i]));
	return group->count > 0;
}

bool store_next_group(const Store *store, const StatePartition *partition, size_t *cursor,
                      EntryGroup *group)
{
	for (group->count = 0; group->count < COUNT_OF(group->items); group->count++)
		if (!(group->items[group->count] = table_next(&partition->entries, cursor)))
			break;
	return prefetch_group(store->spec.methods, group);
}

bool store_take_due_group(const Store *store, StatePartition *partition, int64_t now,
                          EntryGroup *group)
{
	for (group->count = 0; group->count < COUNT_OF(group->items); group->count++)
		if (!(group->items[group->count] = partition_take_due(partition, now)))
			break;
	return prefetch_group(store->spec.methods, group);
}

static void save_entries(const Store *store, StatePartition *partition, RecordSink sink)
{
	const StoreSpec *spec = &store->spec;
	change_log_drop_records(&partition->change_log);
	EntryGroup group;
	for (size_t cursor = 0; store_next_group(store, partition, &cursor, &group);) {
		for (size_t i = 0; i < group.count; i++) {
			spec->methods->save_entry(spec->owner, partition, group.items[i]);
			change_log_put_records(&partition->change_log, sink);
		}
	}
}

static void save_changes(const Store *store, StatePartition *partition, RecordSink sink)
{
	enum {
		AHEAD = 16
	};
	const StoreSpec *spec = &store->spec;
	ChangeLog *change_log = &partition->change_log;
	change_log_put_records(change_log, sink);
	for (size_t i = 0; i < change_log->changed_count; i++) {
		prefetch(change_log->changed[LESSER(i + AHEAD, change_log->changed_count - 1)]);
		if (spec->methods->save_changed)
			spec->methods->save_changed(spec->owner, partition, change_log->changed[i]);
		else
			spec->methods->save_entry(spec->owner, partition, (Entry *)change_log->changed[i]);
		change_log_put_records(change_log, sink);
	}
}

void store_save(Store *store, RecordSink sink, bool everything)
{
	/* If the log has many records, it is cheaper to save the store anew. */
	size_t history = 0;
	bool has_gap = store->cleared;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		history += store->partitions[i].change_log.record_count;
		has_gap |= store->partitions[i].change_log.has_gap;
	}
	uint64_t whole_cost = log_whole_cost(store_rows(store), store_heap_bytes(store));
	if (!everything && (has_gap || history > whole_cost)) {
		const char record[] = {(char)store->spec.tag, RECORD_CLEARED};
		sink.put(sink.context, (Text){record, sizeof record});
		everything = true;
	}
	for (StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++) {
		(everything ? save_entries : save_changes)(store, partition, sink);
		change_log_mark_saved(&partition->change_log);
	}
	store->cleared = false;
}

bool store_load(Store *store, PartMap parts, Text record)
{
	const StoreSpec *spec = &store->spec;
	Unpacker in = {.rest = record};
	uint64_t tag = unpack_unsigned(&in), kind = unpack_unsigned(&in);
	if (in.broken || tag != spec->tag || kind >= RECORD_KINDS)
		return false;
	if (kind == RECORD_CLEARED) {
		store_clear(store);
		store->cleared = false;
		return true;
	}
	Arena arena = {0};
	Key key = key_unpack_reordered(spec->shape, parts.key_order, &in, &arena);
	StatePartition *partition = &store->partitions[key_partition(key)];
	Entry *entry = in.broken ? NULL : table_upsert(&partition->entries, key);
	arena_free(&arena);
	if (!entry)
		return false;
	spec->methods->load(spec->owner, partition, entry, (RecordKind)kind, parts, &in);
	/* Loading logs its changes like any others, but the checkpoint holds these already. */
	change_log_drop_records(&partition->change_log);
	change_log_mark_saved(&partition->change_log);
	return !in.broken && in.rest.size == 0;
}

bool store_record_key(const Store *store, PartMap parts, Text record, Arena *arena, Key *key)
{
	Unpacker in = {.rest = record};
	unpack_unsigned(&in); /* the tag */
	if (unpack_unsigned(&in) == RECORD_CLEARED)
		return false;
	*key = key_unpack_reordered(store->spec.shape, parts.key_order, &in, arena);
	return !in.broken;
}

uint64_t store_rows(const Store *store)
{
	uint64_t rows = 0;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++)
		rows += store->partitions[i].rows;
	return rows;
}

uint64_t store_bytes(const Store *store)
{
	uint64_t bytes = 0;
	for (const StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++)
		bytes += table_size(&partition->entries) + partition->timers.capacity * sizeof(Alarm) +
		         partition->change_log.records.size + partition->slab.arena.size +
		         partition->heap_bytes;
	return bytes;
}

uint64_t store_heap_bytes(const Store *store)
{
	uint64_t bytes = 0;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++)
		bytes += store->partitions[i].heap_bytes;
	return bytes;
}

int64_t store_earliest_timer(const Store *store)
{
	int64_t earliest = TIME_MAX;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++)
		earliest = LESSER(earliest, timers_earliest(&store->partitions[i].timers));
	return earliest;
}

void store_find_many(const Store *store, const Key *keys, const uint32_t *rows, size_t count,
                     void **entries)
{
	assert(count <= STORE_FIND_KEYS);
	const HashTable *tables[STORE_FIND_KEYS];
	for (size_t i = 0; i < count; i++)
		tables[i] = &store->partitions[key_partition(keys[rows[i]])].entries;
	if (count)
		tables_find_many(tables, keys, rows, count, entries);
}

Entry *partition_take_due(StatePartition *partition, int64_t now)
{
	Timer *timer = timers_take_due(&partition->timers, now);
	return timer ? (Entry *)((char *)timer - offsetof(Entry, timer)) : NULL;
}

void partition_remove(StatePartition *partition, Entry *entry)
{
	if (change_log_unlist(&partition->change_log, &entry->tracked)) {
		partition_begin_record(partition, RECORD_GONE, entry);
		change_log_end(&partition->change_log);
	}
	timers_cancel(&partition->timers, &entry->timer);
	table_remove(&partition->entries, entry);
}

Buffer *partition_begin_record(StatePartition *partition, RecordKind kind, const Entry *entry)
{
	Buffer *record = change_log_begin(&partition->change_log);
	pack_unsigned(record, partition->tag);
	pack_unsigned(record, kind);
	key_pack(partition->entries.shape, partition_key(partition, entry), record);
	return record;
}
