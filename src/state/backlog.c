/*
 * The journal gets each row as it arrives, and each set of new matches as the time of a row and the
 * steps from there to each matched one. Loading replays both, and so rebuilds the same order.
 */
#include "state/backlog.h"

/* The watermark at which a key's first row goes; TIME_MAX if there is no such watermark. */
static int64_t first_deadline(const Backlog *backlog, const KeyRows *key)
{
	TimelineCursor cursor;
	const Moment *first = timeline_first(&key->rows, &cursor);
	if (!first)
		return TIME_MAX;
	int64_t deadline = backlog->lifetime == FOREVER ? TIME_MAX : first->time + backlog->lifetime;
	const Moment *second = backlog->superseded == FOREVER ? NULL : timeline_next(&cursor);
	return second ? LESSER(deadline, second->time + backlog->superseded) : deadline;
}

static void arm(const Backlog *backlog, Lane *lane, KeyRows *key)
{
	int64_t deadline = first_deadline(backlog, key);
	if (deadline < TIME_MAX)
		timers_arm(&lane->timers, &key->entry.timer, deadline);
}

static void record_row(const Backlog *backlog, Lane *lane, const KeyRows *key, Moment moment)
{
	const KeptRow *row = moment.item;
	Buffer *record = lane_begin_record(lane, RECORD_PUT, &key->entry);
	pack_signed(record, moment.time);
	pack_unsigned(record, row->match != ROW_UNMATCHED);
	row_save(backlog->shape, row_bytes(row), record);
	journal_end(&lane->journal);
}

void backlog_add(Backlog *backlog, Lane *lane, KeyRows *key, int64_t time, Text packed,
                 bool matched)
{
	void *room = slab_take(&lane->slab, row_room(packed.size));
	Moment moment = {time, row_place(room, packed, matched ? ROW_MATCHED : ROW_UNMATCHED)};
	timeline_add(&key->rows, &lane->slab, moment);
	key->periods |= backlog_period(backlog, time);
	lane->rows++;
	if (backlog->timed)
		arm(backlog, lane, key);
	if (lane->durable)
		record_row(backlog, lane, key, moment);
}

static const Moment *drop_row(Lane *lane, KeyRows *key, TimelineCursor *cursor, KeptRow *row)
{
	slab_give(&lane->slab, row, row_room(row->size));
	lane->rows--;
	return timeline_remove(&key->rows, &lane->slab, cursor);
}

/* Returns the next row. */
static const Moment *confirm(const Backlog *backlog, Lane *lane, KeyRows *key,
                             TimelineCursor *cursor, KeptRow *row)
{
	if (backlog->drops_matched)
		return drop_row(lane, key, cursor, row);
	atomic_store_explicit(&row->match, ROW_MATCHED, memory_order_relaxed);
	return timeline_next(cursor);
}

void backlog_confirm_matches(Backlog *backlog, Lane *lane, KeyRows *key, int64_t from, int64_t to)
{
	TimelineCursor cursor;
	const Moment *moment = timeline_seek(&key->rows, from, &cursor);
	int64_t start = moment ? moment->time : 0;
	Buffer *record = NULL;
	for (uint64_t steps = 0; moment && moment->time <= to;) {
		KeptRow *row = moment->item;
		if (atomic_load_explicit(&row->match, memory_order_relaxed) != ROW_JUST_MATCHED) {
			moment = timeline_next(&cursor);
			steps++;
			continue;
		}
		if (lane->durable && !record) {
			record = lane_begin_record(lane, RECORD_MATCHED, &key->entry);
			pack_signed(record, start);
		}
		if (record)
			pack_unsigned(record, steps);
		moment = confirm(backlog, lane, key, &cursor, row);
		steps = 0;
	}
	if (record)
		journal_end(&lane->journal);
}

void backlog_expire_key(Backlog *backlog, Lane *lane, KeyRows *key, int64_t watermark,
                        RowVisitor *dropped)
{
	while (first_deadline(backlog, key) <= watermark) {
		TimelineCursor cursor;
		Moment first = *timeline_first(&key->rows, &cursor);
		if (dropped)
			dropped(lane, key, first);
		drop_row(lane, key, &cursor, first.item);
	}
	if (key->rows.count)
		arm(backlog, lane, key);
	else
		lane_remove(lane, &key->entry);
}

void backlog_expire(Backlog *backlog, int64_t watermark)
{
	for (unsigned i = 0; i < LANES && watermark > TIME_MIN; i++) {
		Lane *lane = &backlog->store.lanes[i];
		for (Entry *entry; (entry = lane_take_due(lane, watermark));)
			backlog_expire_key(backlog, lane, (KeyRows *)entry, watermark, NULL);
	}
}

static void save_entry(void *owner, Lane *lane, Entry *entry)
{
	const KeyRows *key = (KeyRows *)entry;
	TimelineCursor cursor;
	for (const Moment *row = timeline_first(&key->rows, &cursor); row; row = timeline_next(&cursor))
		record_row(owner, lane, key, *row);
}

static void load_row(Backlog *backlog, Lane *lane, KeyRows *key, PartMap parts, Unpacker *in)
{
	int64_t time = unpack_time(in);
	bool matched = unpack_unsigned(in);
	Buffer packed = {0};
	row_load(backlog->shape, parts, in, &packed);
	if (!in->broken)
		backlog_add(backlog, lane, key, time, buffer_text(&packed), matched);
	buffer_free(&packed);
}

static void load_matches(const Backlog *backlog, Lane *lane, KeyRows *key, Unpacker *in)
{
	TimelineCursor cursor;
	const Moment *moment = timeline_seek(&key->rows, unpack_time(in), &cursor);
	while (in->rest.size && !in->broken) {
		for (uint64_t steps = unpack_unsigned(in); steps && moment; steps--)
			moment = timeline_next(&cursor);
		if (moment)
			moment = confirm(backlog, lane, key, &cursor, moment->item);
		else
			in->broken = true;
	}
}

static void load(void *owner, Lane *lane, Entry *entry, RecordKind kind, PartMap parts,
                 Unpacker *in)
{
	if (kind == RECORD_PUT)
		load_row(owner, lane, (KeyRows *)entry, parts, in);
	else if (kind == RECORD_MATCHED)
		load_matches(owner, lane, (KeyRows *)entry, in);
	else
		in->broken = true;
}

void backlog_init(Backlog *backlog, KeyShape keys, bool durable, uint8_t tag)
{
	static const StoreMethods methods = {.save_entry = save_entry, .load = load};
	store_init(&backlog->store,
	           (StoreSpec){&methods, backlog, keys, sizeof(KeyRows), durable, tag});
}
