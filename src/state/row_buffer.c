/*
 * The change log gets each row as it arrives. It gets each set of new matches as a time to seek to,
 * and the number of rows to step over before each matched one. Loading replays both in order.
 *
 * A large micro-batch may bring many times the rows that are held between batches, and most expire
 * at its end. Those are not logged; the rows that stay are saved anew instead.
 */
#include "state/row_buffer.h"

enum {
	MANY_ROWS = 1 << 13,
	NEW_SHARE = 4,
	AHEAD = 8, /* how many keys ahead to prefetch */
};

/* The watermark at which a key's first row goes; TIME_MAX if there is no such watermark. */
static int64_t first_deadline(const RowBuffer *buffer, const KeyRows *key)
{
	TimeIndexCursor cursor;
	const TimeIndexEntry *first = time_index_first(&key->rows, &cursor);
	if (!first)
		return TIME_MAX;
	int64_t deadline = buffer->lifetime == FOREVER ? TIME_MAX : first->time + buffer->lifetime;
	const TimeIndexEntry *second = buffer->superseded == FOREVER ? NULL : time_index_next(&cursor);
	return second ? LESSER(deadline, second->time + buffer->superseded) : deadline;
}

static void arm(const RowBuffer *buffer, StatePartition *partition, KeyRows *key)
{
	int64_t deadline = first_deadline(buffer, key);
	if (deadline < TIME_MAX)
		timers_arm(&partition->timers, &key->entry.timer, deadline);
}

static void record_row(const RowBuffer *buffer, StatePartition *partition, const KeyRows *key,
                       TimeIndexEntry held)
{
	const KeptRow *row = held.item;
	Buffer *record = partition_begin_record(partition, RECORD_PUT, &key->entry);
	pack_signed(record, held.time);
	pack_unsigned(record, row->match != ROW_UNMATCHED);
	row_save(buffer->shape, row_bytes(row), record);
	change_log_end(&partition->change_log);
}

/* Whether so many rows dwarf the old ones. Work on all the rows is then paid for by the new. */
static bool is_mostly_new(const RowBuffer *buffer, uint64_t rows)
{
	return rows >= MANY_ROWS && rows / NEW_SHARE > buffer->old_rows && !buffer->logs_expiry;
}

static inline TimeIndexEntry place_row(const RowBuffer *buffer, StatePartition *partition,
                                       KeyRows *key, int64_t time, Text packed, RowMatch match)
{
	void *room = slab_take(&partition->slab, row_room(packed.size));
	TimeIndexEntry held = {time, row_place(room, packed, match)};
	time_index_add(&key->rows, &partition->slab, held);
	key->periods |= row_buffer_period(buffer, time);
	partition->rows++;
	return held;
}

void row_buffer_add(RowBuffer *buffer, StatePartition *partition, KeyRows *key, int64_t time,
                    Text packed, bool matched)
{
	/* A timer is set already for any earlier row, and looking at it would miss the cache. */
	bool needs_timer =
		buffer->timed && (time < time_index_earliest(&key->rows) || buffer->superseded != FOREVER);
	TimeIndexEntry held =
		place_row(buffer, partition, key, time, packed, matched ? ROW_MATCHED : ROW_UNMATCHED);
	if (needs_timer)
		arm(buffer, partition, key);
	ChangeLog *log = &partition->change_log;
	log->has_gap |= is_mostly_new(buffer, log->record_count * STATE_PARTITIONS);
	if (partition->durable && !log->has_gap)
		record_row(buffer, partition, key, held);
}

static const TimeIndexEntry *drop_row(StatePartition *partition, KeyRows *key,
                                      TimeIndexCursor *cursor, KeptRow *row)
{
	slab_give(&partition->slab, row, row_room(row->size));
	partition->rows--;
	return time_index_remove(&key->rows, &partition->slab, cursor);
}

/* Records that a row has matched, or drops it. Returns the next row. */
static const TimeIndexEntry *confirm(const RowBuffer *buffer, StatePartition *partition,
                                     KeyRows *key, TimeIndexCursor *cursor, KeptRow *row)
{
	if (buffer->drops_matched)
		return drop_row(partition, key, cursor, row);
	atomic_store_explicit(&row->match, ROW_MATCHED, memory_order_relaxed);
	return time_index_next(cursor);
}

void row_buffer_confirm_matches(RowBuffer *buffer, StatePartition *partition, KeyRows *key,
                                int64_t from, int64_t to)
{
	TimeIndexCursor cursor;
	const TimeIndexEntry *held = time_index_seek(&key->rows, from, &cursor);
	int64_t start = held ? held->time : 0;
	Buffer *record = NULL;
	for (uint64_t steps = 0; held && held->time <= to;) {
		KeptRow *row = held->item;
		if (atomic_load_explicit(&row->match, memory_order_relaxed) != ROW_JUST_MATCHED) {
			held = time_index_next(&cursor);
			steps++;
			continue;
		}
		if (partition->durable && !record) {
			record = partition_begin_record(partition, RECORD_MATCHED, &key->entry);
			pack_signed(record, start);
		}
		if (record)
			pack_unsigned(record, steps);
		held = confirm(buffer, partition, key, &cursor, row);
		steps = 0;
	}
	if (record)
		change_log_end(&partition->change_log);
}

void row_buffer_expire_key(RowBuffer *buffer, StatePartition *partition, KeyRows *key,
                           int64_t watermark, RowVisitor *dropped)
{
	if (buffer->logs_expiry && partition->durable && first_deadline(buffer, key) <= watermark) {
		pack_signed(partition_begin_record(partition, RECORD_GONE, &key->entry), watermark);
		change_log_end(&partition->change_log);
	}
	while (first_deadline(buffer, key) <= watermark) {
		TimeIndexCursor cursor;
		TimeIndexEntry first = *time_index_first(&key->rows, &cursor);
		if (dropped)
			dropped(partition, key, first);
		drop_row(partition, key, &cursor, first.item);
	}
	if (key->rows.count)
		arm(buffer, partition, key);
	else
		partition_remove(partition, &key->entry);
}

/* If most of the rows came in this micro-batch, about as many are likely to go. */
bool row_buffer_should_renew(const RowBuffer *buffer, int64_t watermark)
{
	return buffer->superseded == FOREVER && is_mostly_new(buffer, store_rows(&buffer->store)) &&
	       store_earliest_timer(&buffer->store) <= watermark;
}

/* Copies a key into the renewed partition, if it has rows from `from` on. */
static void keep_rows(const RowBuffer *buffer, StatePartition *partition, const KeyRows *old,
                      int64_t from)
{
	TimeIndexCursor cursor;
	const TimeIndexEntry *held = time_index_seek(&old->rows, from, &cursor);
	if (!held)
		return;
	KeyRows *key = table_upsert(&partition->entries, partition_key(partition, &old->entry));
	for (; held; held = time_index_next(&cursor)) {
		const KeptRow *row = held->item;
		place_row(buffer, partition, key, held->time, row_bytes(row), row->match);
	}
	arm(buffer, partition, key);
}

void row_buffer_renew(RowBuffer *buffer, StatePartition *partition, int64_t watermark,
                      RowVisitor *dropped)
{
	HashTable keys = partition->entries;
	Slab slab = partition->slab;
	table_init(&partition->entries, keys.shape, keys.payload_size);
	partition->slab = (Slab){0};
	partition->timers.count = 0;
	partition->rows = 0;

	int64_t from = watermark - buffer->lifetime + 1;
	size_t ahead = 0, next = 0;
	for (int lead = 0; lead < AHEAD; lead++)
		table_next(&keys, &ahead);
	for (const KeyRows *key; (key = table_next(&keys, &next));) {
		const KeyRows *later = table_next(&keys, &ahead);
		if (later)
			time_index_prefetch(&later->rows);
		TimeIndexCursor cursor;
		const TimeIndexEntry *held = dropped ? time_index_first(&key->rows, &cursor) : NULL;
		for (; held && held->time < from; held = time_index_next(&cursor))
			dropped(partition, key, *held);
		keep_rows(buffer, partition, key, from);
	}
	table_free(&keys);
	slab_free(&slab);
}

void row_buffer_expire(RowBuffer *buffer, int64_t watermark)
{
	for (unsigned i = 0; i < STATE_PARTITIONS && watermark > TIME_MIN; i++) {
		StatePartition *partition = &buffer->store.partitions[i];
		for (Entry *entry; (entry = partition_take_due(partition, watermark));)
			row_buffer_expire_key(buffer, partition, (KeyRows *)entry, watermark, NULL);
	}
	buffer->old_rows = store_rows(&buffer->store);
}

static void save_entry(void *owner, StatePartition *partition, Entry *entry)
{
	const KeyRows *key = (KeyRows *)entry;
	TimeIndexCursor cursor;
	for (const TimeIndexEntry *row = time_index_first(&key->rows, &cursor); row;
	     row = time_index_next(&cursor))
		record_row(owner, partition, key, *row);
}

static void load_row(RowBuffer *buffer, StatePartition *partition, KeyRows *key, PartMap parts,
                     Unpacker *in)
{
	int64_t time = unpack_time(in);
	bool matched = unpack_unsigned(in);
	Buffer packed = {0};
	row_load(buffer->shape, parts, in, &packed);
	if (!in->broken)
		row_buffer_add(buffer, partition, key, time, buffer_text(&packed), matched);
	buffer_free(&packed);
}

static void load_matches(const RowBuffer *buffer, StatePartition *partition, KeyRows *key,
                         Unpacker *in)
{
	TimeIndexCursor cursor;
	const TimeIndexEntry *held = time_index_seek(&key->rows, unpack_time(in), &cursor);
	while (in->rest.size && !in->broken) {
		for (uint64_t steps = unpack_unsigned(in); steps && held; steps--)
			held = time_index_next(&cursor);
		if (held)
			held = confirm(buffer, partition, key, &cursor, held->item);
		else
			in->broken = true;
	}
}

static void load(void *owner, StatePartition *partition, Entry *entry, RecordKind kind,
                 PartMap parts, Unpacker *in)
{
	if (kind == RECORD_PUT)
		load_row(owner, partition, (KeyRows *)entry, parts, in);
	else if (kind == RECORD_MATCHED)
		load_matches(owner, partition, (KeyRows *)entry, in);
	else
		row_buffer_expire_key(owner, partition, (KeyRows *)entry, unpack_time(in), NULL);
}

static const TimeIndex *rows_of(const Entry *entry)
{
	return &((const KeyRows *)entry)->rows;
}

void row_buffer_init(RowBuffer *buffer, KeyShape keys, bool durable, uint8_t tag)
{
	static const StoreMethods methods = {
		.save_entry = save_entry, .load = load, .index_of = rows_of};
	store_init(&buffer->store, (StoreSpec){&methods, buffer, keys, sizeof(KeyRows), durable, tag});
}
