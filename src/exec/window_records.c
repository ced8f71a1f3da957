/* The records in which a window operator's state is saved, for a checkpoint or for its pages. */
#include "exec/window.h"

/* Checkpoints hold these numbers. */
typedef enum WindowRecord {
	RECORD_GROUP,     /* pane start, key, aggregates */
	RECORD_NEXT_FILL, /* window start */
	RECORD_CLEARED,
	RECORD_CHANGED_GROUP, /* one that got a row in the micro-batch that is under way */
	RECORD_AMENDED_GROUP, /* pane start, key, changes to the aggregates */
	RECORD_KNOWN_KEY,     /* start of its last window with rows, key, empty windows to give it */
} WindowRecord;

typedef struct GroupRecord {
	const Pane *pane;
	const void *group;
	Buffer *bytes;
	RecordSink sink;
} GroupRecord;

static bool is_changed(const void *group)
{
	return entry_header(group)->flags & 1U << CHANGE_IN_BATCH;
}

static Buffer *begin_record(void *context, bool is_amendment)
{
	const GroupRecord *record = context;
	const HashTable *groups = &record->pane->groups;
	WindowRecord whole = is_changed(record->group) ? RECORD_CHANGED_GROUP : RECORD_GROUP;
	record->bytes->size = 0;
	pack_unsigned(record->bytes, is_amendment ? RECORD_AMENDED_GROUP : whole);
	pack_signed(record->bytes, record->pane->start);
	key_pack(groups->shape, table_key(groups, record->group), record->bytes);
	return record->bytes;
}

static void end_record(void *context)
{
	const GroupRecord *record = context;
	record->sink.put(record->sink.context, buffer_text(record->bytes));
}

/* Only a whole record can say that its group has changed in this micro-batch. */
static void save_group(const WindowOperator *self, GroupRecord record, void *group, bool everything)
{
	record.group = group;
	aggregates_save_group(&self->spec->aggregates, group, everything || is_changed(group),
	                      (GroupWriter){begin_record, end_record, &record});
}

static void save_partition(WindowOperator *self, Panes *panes, bool everything, Buffer *bytes,
                           RecordSink sink)
{
	PaneRange range =
		everything ? panes_in_order(panes) : panes_changed_in_order(panes, CHANGE_UNSAVED);
	for (size_t p = 0; p < range.count; p++) {
		const Pane *pane = range.items[p];
		const GroupList *unsaved = &pane->changed[CHANGE_UNSAVED];
		GroupRecord record = {pane, NULL, bytes, sink};
		size_t cursor = 0;
		for (void *group; everything && (group = table_next(&pane->groups, &cursor));)
			save_group(self, record, group, true);
		for (size_t i = 0; !everything && i < unsaved->count; i++)
			save_group(self, record, unsaved->items[i], false);
	}
	panes_forget_changes(panes, CHANGE_UNSAVED);
}

static void save_known_keys(const WindowOperator *self, KnownKeys *keys, bool everything,
                            Buffer *record, RecordSink sink)
{
	for (size_t i = 0; (everything || keys->has_unsaved) && i < keys->table.count; i++) {
		KnownKey *known = keys->items[i];
		if (!everything && !known->is_unsaved)
			continue;
		known->is_unsaved = false;
		record->size = 0;
		pack_unsigned(record, RECORD_KNOWN_KEY);
		pack_signed(record, known->seen);
		key_pack(self->shape, table_key(&keys->table, known), record);
		pack_unsigned(record, (uint64_t)((known->until - known->seen) / self->assigner.slide));
		sink.put(sink.context, buffer_text(record));
	}
	keys->has_unsaved = false;
}

/* Closed panes and forgotten keys need no record: the watermark tells loading to leave them out. */
bool window_save(Operator *op, RecordSink sink, bool everything, Error *error)
{
	(void)error;
	WindowOperator *self = (WindowOperator *)op;
	Buffer record = {0};
	if (self->cleared && !everything) {
		pack_unsigned(&record, RECORD_CLEARED);
		sink.put(sink.context, buffer_text(&record));
	}
	self->cleared = false;
	if (self->next_fill != UNSET) {
		record.size = 0;
		pack_unsigned(&record, RECORD_NEXT_FILL);
		pack_signed(&record, self->next_fill);
		sink.put(sink.context, buffer_text(&record));
	}
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		save_partition(self, &self->partitions[i].panes, everything, &record, sink);
		save_known_keys(self, &self->partitions[i].known, everything, &record, sink);
	}
	buffer_free(&record);
	return true;
}

static int64_t unpack_start(const WindowOperator *self, Unpacker *in)
{
	int64_t start = unpack_signed(in);
	in->broken |= start <= TIME_MIN || start >= TIME_MAX ||
	              window_assigner_pane(&self->assigner, start) != start;
	return start;
}

/* A longer --fill-for than the record's must not bring back a key that was forgotten. */
static bool load_known_key(WindowOperator *self, PartMap parts, Unpacker *in)
{
	Arena arena = {0};
	int64_t seen = unpack_start(self, in), slide = self->assigner.slide;
	Key key = key_unpack_reordered(self->shape, parts.key_order, in, &arena);
	uint64_t windows = unpack_unsigned(in);
	int64_t open = window_first_open(self, self->op.watermark);
	if (!in->broken && self->fills_keys && open > TIME_MIN) {
		int64_t until =
			seen + (int64_t)LESSER(windows, (uint64_t)(self->fill_span / slide)) * slide;
		KnownKeys *keys = &self->partitions[key_partition(key)].known;
		if (until >= open || table_find(&keys->table, key)) {
			known_keys_put(keys, key, (KnownKey){seen, until, false});
			self->known_until = GREATER(self->known_until, until);
		}
	}
	arena_free(&arena);
	return !in->broken;
}

bool window_load(Operator *op, PartMap parts, Text record)
{
	WindowOperator *self = (WindowOperator *)op;
	Unpacker in = {.rest = record};
	uint64_t kind = unpack_unsigned(&in);
	switch (kind) {
	case RECORD_GROUP:
	case RECORD_CHANGED_GROUP:
	case RECORD_AMENDED_GROUP: {
		int64_t start = unpack_start(self, &in);
		Arena arena = {0};
		Key key = key_unpack_reordered(self->shape, parts.key_order, &in, &arena);
		Panes *panes = &self->partitions[key_partition(key)].panes;
		if (!in.broken && start >= window_first_kept(self, op->watermark)) {
			if (kind == RECORD_AMENDED_GROUP)
				panes_load_amendment(panes, start, key, parts, &in);
			else
				panes_load(panes, start, key, parts, &in);
			if (kind == RECORD_CHANGED_GROUP)
				panes_touch(panes, start, key);
			if (self->fills_keys)
				window_note_pane(self, start);
		}
		arena_free(&arena);
		return !in.broken;
	}
	case RECORD_KNOWN_KEY:
		return load_known_key(self, parts, &in);
	case RECORD_NEXT_FILL:
		self->next_fill = unpack_start(self, &in);
		return !in.broken;
	case RECORD_CLEARED:
		for (unsigned i = 0; i < STATE_PARTITIONS; i++)
			panes_drop_before(&self->partitions[i].panes, TIME_MAX);
		return true;
	default:
		return false;
	}
}

bool window_place_record(const Operator *op, PartMap parts, Text record, Arena *arena,
                         KeyPlace *place)
{
	const WindowOperator *self = (const WindowOperator *)op;
	Unpacker in = {.rest = record};
	uint64_t kind = unpack_unsigned(&in);
	if (kind != RECORD_GROUP && kind != RECORD_CHANGED_GROUP && kind != RECORD_AMENDED_GROUP &&
	    kind != RECORD_KNOWN_KEY)
		return false;
	place->pane = unpack_start(self, &in);
	place->key = key_unpack_reordered(self->shape, parts.key_order, &in, arena);
	return !in.broken;
}
