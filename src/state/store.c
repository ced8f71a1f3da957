#include "state/store.h"

void store_init(Store *store, StoreSpec spec)
{
	store->spec = spec;
	for (Lane *lane = store->lanes; lane < store->lanes + LANES; lane++) {
		table_init(&lane->entries, spec.shape, spec.entry_size);
		lane->durable = spec.durable;
		lane->tag = spec.tag;
	}
}

void store_clear(Store *store)
{
	EntryVisitor *release = store->spec.methods->release;
	for (Lane *lane = store->lanes; lane < store->lanes + LANES; lane++) {
		size_t cursor = 0;
		for (Entry *entry; release && (entry = table_next(&lane->entries, &cursor));)
			release(store->spec.owner, lane, entry);
		table_free(&lane->entries);
		timers_free(&lane->timers);
		journal_free(&lane->journal);
		sorter_free(&lane->closed);
		slab_free(&lane->slab);
		lane->rows = lane->heap_bytes = 0;
	}
	store->cleared = true;
}

static void save_entries(const StoreSpec *spec, Lane *lane, RecordSink sink)
{
	journal_drop_records(&lane->journal);
	size_t cursor = 0;
	for (Entry *entry; (entry = table_next(&lane->entries, &cursor));) {
		spec->methods->save_entry(spec->owner, lane, entry);
		journal_put_records(&lane->journal, sink);
	}
}

static void save_changes(const StoreSpec *spec, Lane *lane, RecordSink sink)
{
	Journal *journal = &lane->journal;
	journal_put_records(journal, sink);
	for (size_t i = 0; i < journal->changed_count; i++) {
		if (spec->methods->save_changed)
			spec->methods->save_changed(spec->owner, lane, journal->changed[i]);
		else
			spec->methods->save_entry(spec->owner, lane, (Entry *)journal->changed[i]);
		journal_put_records(journal, sink);
	}
}

void store_save(Store *store, RecordSink sink, bool everything)
{
	/* When much has come and gone, what is left is shorter than its history. */
	size_t history = 0;
	for (unsigned i = 0; i < LANES; i++)
		history += store->lanes[i].journal.record_count;
	if (!everything && (store->cleared || history > store_rows(store))) {
		const char record[] = {(char)store->spec.tag, RECORD_CLEARED};
		sink.put(sink.context, (Text){record, sizeof record});
		everything = true;
	}
	for (Lane *lane = store->lanes; lane < store->lanes + LANES; lane++) {
		(everything ? save_entries : save_changes)(&store->spec, lane, sink);
		journal_mark_saved(&lane->journal);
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
	Key key = key_unpack(spec->shape, &in);
	if (in.broken)
		return false;
	Lane *lane = &store->lanes[key_lane(key)];
	spec->methods->load(spec->owner, lane, table_upsert(&lane->entries, key), (RecordKind)kind,
	                    parts, &in);
	/* Whatever loading wrote down, the checkpoint already says. */
	journal_drop_records(&lane->journal);
	journal_mark_saved(&lane->journal);
	return !in.broken && in.rest.size == 0;
}

uint64_t store_rows(const Store *store)
{
	uint64_t rows = 0;
	for (unsigned i = 0; i < LANES; i++)
		rows += store->lanes[i].rows;
	return rows;
}

uint64_t store_bytes(const Store *store)
{
	uint64_t bytes = 0;
	for (const Lane *lane = store->lanes; lane < store->lanes + LANES; lane++)
		bytes += table_size(&lane->entries) + lane->timers.capacity * sizeof(Alarm) +
		         lane->journal.records.size + lane->slab.arena.size + lane->heap_bytes;
	return bytes;
}

int64_t store_earliest_timer(const Store *store)
{
	int64_t earliest = TIME_MAX;
	for (unsigned i = 0; i < LANES; i++)
		earliest = LESSER(earliest, timers_earliest(&store->lanes[i].timers));
	return earliest;
}

void store_find_many(const Store *store, const Key *keys, const uint32_t *rows, size_t count,
                     void **entries)
{
	const Table *tables[STORE_FIND_KEYS];
	for (size_t i = 0; i < count; i++)
		tables[i] = &store->lanes[key_lane(keys[rows[i]])].entries;
	if (count)
		tables_find_many(tables, keys, rows, count, entries);
}

Entry *lane_take_due(Lane *lane, int64_t now)
{
	Timer *timer = timers_take_due(&lane->timers, now);
	return timer ? (Entry *)((char *)timer - offsetof(Entry, timer)) : NULL;
}

void lane_remove(Lane *lane, Entry *entry)
{
	if (journal_unlist(&lane->journal, &entry->tracked)) {
		lane_begin_record(lane, RECORD_GONE, entry);
		journal_end(&lane->journal);
	}
	timers_cancel(&lane->timers, &entry->timer);
	table_remove(&lane->entries, entry);
}

Buffer *lane_begin_record(Lane *lane, RecordKind kind, const Entry *entry)
{
	Buffer *record = journal_begin(&lane->journal);
	pack_unsigned(record, lane->tag);
	pack_unsigned(record, kind);
	key_pack(lane->entries.shape, lane_key(lane, entry), record);
	return record;
}
