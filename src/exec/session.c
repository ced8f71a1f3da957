/*
 * --session: aggregation by bursts of a key's rows, each of which ends at a gap with no row.
 *
 * A key's open sessions never touch, so one TimeIndex orders them by start and by end. A row joins
 * the sessions that its span touches, and they become one. Most rows fall in their key's latest
 * session, and need no search.
 *
 * Merging copies the later session's values after the earlier one's. If rows keep joining small
 * sessions to the front of a large one, that would copy the large one each time. So the small one's
 * collections are kept aside as a prefix, and all are merged once, when the session is written or
 * saved. The other aggregates are merged at once, since when that is done may change their digits.
 */
#include "exec/keyed.h"

#include <assert.h>

enum {
	AHEAD = 8,
	LARGE_STATE = 1024 /* bytes on the heap */
};

/* Only its collections are used; the session's other aggregates cover all its rows. */
typedef struct Prefix {
	struct Prefix *next; /* in a ring, from earlier to later */
	size_t heap_bytes;
	_Alignas(8) char state[];
} Prefix;

typedef struct Session {
	Tracked tracked;
	size_t heap_bytes;
	int64_t start, end;
	struct KeySessions *key;
	Prefix *last_prefix;
	char state[];
} Session;

typedef struct KeySessions {
	Entry entry;
	TimeIndex open;  /* by start */
	Session *latest; /* the last of them, or NULL if that is not known */
	size_t held;     /* how many sessions are open or being written */
} KeySessions;

typedef struct SessionOperator {
	Operator op;
	Store store;
	const AggregateNode *spec;
	bool expires;
	int64_t whole_until; /* while it advances: a session that ends later is partial */
} SessionOperator;

static size_t session_size(const SessionOperator *self)
{
	return sizeof(Session) + self->spec->aggregates.state_size;
}

static Session *create(const SessionOperator *self, StatePartition *partition, KeySessions *key)
{
	Session *session =
		memset(slab_take(&partition->slab, session_size(self)), 0, session_size(self));
	session->key = key;
	key->held++;
	partition->rows++;
	return session;
}

static size_t prefix_size(const SessionOperator *self)
{
	return sizeof(Prefix) + self->spec->aggregates.state_size;
}

/* Each ring is known by its last prefix, and is NULL if empty. */
static Prefix *join_rings(Prefix *earlier, Prefix *later)
{
	if (!earlier || !later)
		return earlier ? earlier : later;
	Prefix *first = earlier->next;
	earlier->next = later->next;
	later->next = first;
	return later;
}

static void drop_prefix(const SessionOperator *self, StatePartition *partition, Prefix *prefix)
{
	partition->heap_bytes -= (int64_t)prefix->heap_bytes;
	slab_give(&partition->slab, prefix, prefix_size(self));
}

/* Leaves all of a session's rows in its own state. */
static void merge_prefixes(const SessionOperator *self, StatePartition *partition, Session *session)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	if (!session->last_prefix)
		return;
	Prefix *all = session->last_prefix->next;
	for (Prefix *prefix = all->next, *next; prefix != all; prefix = next) {
		next = prefix->next;
		aggregates_merge_some(aggregates, all->state, prefix->state, true);
		aggregates_release(aggregates, prefix->state);
		drop_prefix(self, partition, prefix);
	}
	aggregates_merge_some(aggregates, all->state, session->state, true);
	aggregates_swap_collections(aggregates, all->state, session->state);
	aggregates_release(aggregates, all->state);
	drop_prefix(self, partition, all);
	session->last_prefix = NULL;
	partition_count_state(partition, aggregates, session->state, &session->heap_bytes);
}

/* Gives a session the rows of a later one, which must then be destroyed. */
static void absorb(const SessionOperator *self, StatePartition *partition, Session *session,
                   Session *later)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	session->end = later->end;
	bool is_small = later->heap_bytes <= LARGE_STATE + session->heap_bytes;
	if (!later->last_prefix && (is_small || !aggregates->has_collections)) {
		aggregates_merge(aggregates, session->state, later->state);
		return;
	}
	Prefix *prefix = memset(slab_take(&partition->slab, prefix_size(self)), 0, prefix_size(self));
	prefix->next = prefix;
	aggregates_merge_some(aggregates, session->state, later->state, false);
	aggregates_swap_collections(aggregates, prefix->state, session->state);
	aggregates_swap_collections(aggregates, session->state, later->state);
	partition_count_state(partition, aggregates, prefix->state, &prefix->heap_bytes);
	partition_count_state(partition, aggregates, session->state, &session->heap_bytes);
	session->last_prefix = join_rings(join_rings(session->last_prefix, prefix), later->last_prefix);
	later->last_prefix = NULL;
}

/* The session must have no prefixes. */
static void destroy(const SessionOperator *self, StatePartition *partition, Session *session)
{
	assert(!session->last_prefix);
	session->key->held--;
	partition->rows--;
	partition->heap_bytes -= (int64_t)session->heap_bytes;
	aggregates_release(&self->spec->aggregates, session->state);
	slab_give(&partition->slab, session, session_size(self));
}

static void attach(const SessionOperator *self, StatePartition *partition, Session *session,
                   int64_t start)
{
	KeySessions *key = session->key;
	session->start = start;
	time_index_add(&key->open, &partition->slab, (TimeIndexEntry){start, session});
	if (self->expires)
		timers_arm(&partition->timers, &key->entry.timer, session->end);
}

/* The checkpoint knows a session by its start, so one that leaves the index is logged as gone. */
static const TimeIndexEntry *detach(StatePartition *partition, Session *session,
                                    TimeIndexCursor *cursor)
{
	KeySessions *key = session->key;
	if (change_log_unlist(&partition->change_log, &session->tracked)) {
		pack_signed(partition_begin_record(partition, RECORD_GONE, &key->entry), session->start);
		change_log_end(&partition->change_log);
	}
	if (key->latest == session)
		key->latest = NULL;
	return time_index_remove(&key->open, &partition->slab, cursor);
}

/* A batch in the partitions. Its rows are placed one by one, and aggregated together. */
typedef struct PreparedBatch {
	const SessionOperator *self;
	const Value *times;
	const AggregateInput *input;
	char **states;        /* of the rows that are placed and not yet aggregated */
	const uint32_t *rows; /* those rows */
	size_t count;
} PreparedBatch;

static void aggregate_placed(PreparedBatch *prepared, StatePartition *partition)
{
	const AggregateSet *aggregates = &prepared->self->spec->aggregates;
	aggregates_update(aggregates, prepared->input, prepared->states, prepared->rows,
	                  prepared->count);
	for (size_t i = 0; aggregates->owns_memory && i < prepared->count; i++) {
		Session *session = (Session *)(prepared->states[i] - offsetof(Session, state));
		partition_count_state(partition, aggregates, session->state, &session->heap_bytes);
	}
	prepared->rows += prepared->count;
	prepared->count = 0;
}

/* Merges the sessions that a row touches, or starts one. A row is too short to touch three. */
static Session *search(PreparedBatch *prepared, StatePartition *partition, KeySessions *key,
                       int64_t time, int64_t end)
{
	const SessionOperator *self = prepared->self;
	TimeIndexCursor cursor;
	const TimeIndexEntry *next = time_index_seek(&key->open, time + 1, &cursor);
	Session *later = next && next->time <= end ? next->item : NULL;
	bool is_latest = !next || (later && !detach(partition, later, &cursor));
	const TimeIndexEntry *previous = time_index_previous(&cursor);
	Session *session = previous ? previous->item : NULL;

	if (!session || session->end < time) {
		session = later ? later : create(self, partition, key);
		session->end = later ? later->end : end;
		attach(self, partition, session, time);
	} else if (later) {
		aggregate_placed(prepared, partition);
		absorb(self, partition, session, later);
		destroy(self, partition, later);
	}
	if (is_latest)
		key->latest = session;
	return session;
}

static Session *place(PreparedBatch *prepared, StatePartition *partition, KeySessions *key,
                      int64_t time)
{
	int64_t end = time + prepared->self->spec->size;
	Session *session = key->latest;
	if (!session || time < session->start || time > session->end)
		session = search(prepared, partition, key, time, end);
	session->end = GREATER(session->end, end);
	partition_note_change(partition, &session->tracked);
	return session;
}

static void add_rows(void *context, StatePartition *partition, Selection rows, void **entries)
{
	PreparedBatch *prepared = context;
	prepared->rows = rows.rows;
	for (size_t i = 0; i < rows.count; i++) {
		/* First the latest session is fetched; then, if the row is beyond it, the index. */
		const KeySessions *far = entries[LESSER(i + 2 * AHEAD, rows.count - 1)];
		if (far->latest) {
			prefetch(far->latest);
			prefetch((char *)far->latest + session_size(prepared->self) - 1);
		}
		size_t ahead = LESSER(i + AHEAD, rows.count - 1);
		const KeySessions *near = entries[ahead];
		if (near->latest && prepared->times[rows.rows[ahead]].integer > near->latest->end)
			time_index_prefetch(&near->open);

		Session *session =
			place(prepared, partition, entries[i], prepared->times[rows.rows[i]].integer);
		prepared->states[prepared->count++] = session->state;
	}
	aggregate_placed(prepared, partition);
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	SessionOperator *self = (SessionOperator *)op;
	const PlanNode *node = op->node;
	Key *keys = keyed_keys(&self->store, self->spec->keys, task, batch);
	PreparedBatch prepared = {
		.self = self,
		.times = batch->columns[node->time],
		.input = aggregates_evaluate(&self->spec->aggregates, &task->evaluator, batch),
		.states = ARENA_ARRAY(&task->arena, char *, batch->count),
	};
	int64_t watermark = self->spec->drops_late_rows ? op->watermark : TIME_MIN;
	Selection timely = keyed_drop_late(task, batch, node->time, self->spec->size, watermark);
	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, timely.count);
	size_t count = 0;
	for (size_t i = 0; i < timely.count; i++) {
		rows[count] = (uint32_t)selected_row(timely, i);
		count += !value_is_null(prepared.times[rows[count]]);
	}
	keyed_pass(&self->store, task, batch, keys, (Selection){rows, count}, add_rows, &prepared);
	return true;
}

static int64_t collect(void *owner, StatePartition *partition, Entry *entry, int64_t watermark)
{
	KeySessions *key = (KeySessions *)entry;
	int64_t past = TIME_MIN;
	TimeIndexCursor cursor;
	for (const TimeIndexEntry *found = time_index_first(&key->open, &cursor); found;) {
		Session *session = found->item;
		if (session->end > watermark) {
			timers_arm(&partition->timers, &entry->timer, session->end);
			break;
		}
		merge_prefixes(owner, partition, session);
		sorter_by_integer(&partition->closed, session->start);
		sorter_by_integer(&partition->closed, session->end);
		sorter_by_key(&partition->closed, partition->entries.shape,
		              partition_key(partition, entry));
		sorter_add(&partition->closed, session);
		past = session->end;
		found = watermark == EVERY_ENTRY ? time_index_next(&cursor)
		                                 : detach(partition, session, &cursor);
	}
	return past;
}

static RecordBatch *make_rows(Operator *op, Task *task, void **sessions, size_t count)
{
	const SessionOperator *self = (SessionOperator *)op;
	const AggregateNode *spec = self->spec;
	Arena *arena = &task->arena;
	RecordBatch *batch = record_batch_create(arena, op->plan->slot_count, count);
	Value *starts = record_batch_add_column(batch, arena, spec->start);
	Value *ends = record_batch_add_column(batch, arena, spec->end);
	Value *times = record_batch_add_column(batch, arena, spec->time);
	char **states = ARENA_ARRAY(arena, char *, count);
	for (size_t row = 0; row < count; row++) {
		Session *session = sessions[row];
		prefetch(sessions[LESSER(row + 2 * AHEAD, count - 1)]);
		prefetch(entry_header(session->key));
		prefetch(session->key + 1);
		starts[row] = value_time(session->start);
		ends[row] = value_time(session->end);
		times[row] = value_time(session->end - 1);
		states[row] = session->state;
	}
	if (operator_is_asked_for(op, spec->partial)) {
		Value *partial = record_batch_add_column(batch, arena, spec->partial);
		for (size_t row = 0; row < count; row++)
			partial[row] = value_boolean(ends[row].integer > self->whole_until);
	}
	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	for (size_t row = 0; row < count; row++)
		keys[row] = key_cursor(
			partition_key(self->store.partitions, &((Session *)sessions[row])->key->entry));
	operator_add_keys(batch, spec->keys, keys, arena);
	aggregates_finish(&spec->aggregates, states, batch, arena);
	return batch;
}

static void discard(void *owner, StatePartition *partition, void *session)
{
	KeySessions *key = ((Session *)session)->key;
	destroy(owner, partition, session);
	if (key->held == 0)
		partition_remove(partition, &key->entry);
}

static int64_t horizon(const Operator *op, const Progress *progress)
{
	bool writes_all = op->node->mode == MODE_COMPLETE || progress->closing;
	return writes_all ? EVERY_ENTRY : keyed_watermark(op, progress);
}

static bool advance(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)error;
	SessionOperator *self = (SessionOperator *)op;
	int64_t now = horizon(op, progress);
	self->whole_until = operator_whole_until(op, progress);
	int64_t past = keyed_collect(&self->store, pool, now, collect, self);
	keyed_emit(op, &self->store, pool, make_rows, now == EVERY_ENTRY ? NULL : discard);
	if (now == EVERY_ENTRY && op->node->mode != MODE_COMPLETE) {
		store_clear(&self->store);
		op->watermark = GREATER(op->watermark, past);
	}
	return true;
}

typedef struct SessionRecord {
	StatePartition *partition;
	const Session *session;
} SessionRecord;

static Buffer *begin_record(void *context, bool is_amendment)
{
	const SessionRecord *saved = context;
	Buffer *record =
		partition_begin_record(saved->partition, is_amendment ? RECORD_AMENDMENT : RECORD_PUT,
	                           &saved->session->key->entry);
	pack_signed(record, saved->session->start);
	pack_signed(record, saved->session->end);
	return record;
}

static void end_record(void *context)
{
	change_log_end(&((SessionRecord *)context)->partition->change_log);
}

static void save_session(const SessionOperator *self, StatePartition *partition, Session *session,
                         bool everything)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	merge_prefixes(self, partition, session);
	SessionRecord record = {partition, session};
	aggregates_save_group(aggregates, session->state, everything,
	                      (GroupWriter){begin_record, end_record, &record});
	partition_count_state(partition, aggregates, session->state, &session->heap_bytes);
}

static void save_changed(void *owner, StatePartition *partition, Tracked *item)
{
	save_session(owner, partition, (Session *)item, !item->saved);
}

static void save_key(void *owner, StatePartition *partition, Entry *entry)
{
	TimeIndexCursor cursor;
	const TimeIndexEntry *found = time_index_first(&((KeySessions *)entry)->open, &cursor);
	for (; found; found = time_index_next(&cursor))
		save_session(owner, partition, found->item, true);
}

static void release_key(void *owner, StatePartition *partition, Entry *entry)
{
	const SessionOperator *self = owner;
	TimeIndexCursor cursor;
	const TimeIndexEntry *found = time_index_first(&((KeySessions *)entry)->open, &cursor);
	for (; found; found = time_index_next(&cursor)) {
		merge_prefixes(self, partition, found->item);
		aggregates_release(&self->spec->aggregates, ((Session *)found->item)->state);
	}
}

/* Merges into a session that is not yet attached those that it touches. Returns its start. */
static int64_t absorb_touching(const SessionOperator *self, StatePartition *partition,
                               Session *session, int64_t start)
{
	for (;;) {
		TimeIndexCursor cursor;
		time_index_seek(&session->key->open, session->end + 1, &cursor);
		const TimeIndexEntry *previous = time_index_previous(&cursor);
		Session *other = previous ? previous->item : NULL;
		if (!other || other->end < start)
			return start;
		aggregates_merge(&self->spec->aggregates, session->state, other->state);
		start = LESSER(start, other->start);
		session->end = GREATER(session->end, other->end);
		detach(partition, other, &cursor);
		destroy(self, partition, other);
	}
}

static void end_load(const SessionOperator *self, StatePartition *partition, Session *session)
{
	if (partition->durable)
		aggregates_note_saved(&self->spec->aggregates, session->state);
	partition_count_state(partition, &self->spec->aggregates, session->state, &session->heap_bytes);
	partition_note_change(partition, &session->tracked);
}

static void load_session(void *owner, StatePartition *partition, Entry *entry, RecordKind kind,
                         PartMap parts, Unpacker *in)
{
	const SessionOperator *self = owner;
	KeySessions *key = (KeySessions *)entry;
	int64_t start = unpack_time(in);
	TimeIndexCursor cursor;
	const TimeIndexEntry *saved = time_index_seek(&key->open, start, &cursor);
	Session *session = saved && saved->time == start ? saved->item : NULL;
	if (session && kind == RECORD_AMENDMENT) {
		session->end = unpack_time(in);
		aggregates_load_amendment(&self->spec->aggregates, parts, session->state, in);
		end_load(self, partition, session);
		return;
	}
	if (session && !parts.merges) {
		detach(partition, session, &cursor);
		destroy(self, partition, session);
	}
	if (kind == RECORD_PUT) {
		session = create(self, partition, key);
		session->end = unpack_time(in);
		aggregates_load(&self->spec->aggregates, parts, session->state, in);
		if (parts.merges)
			start = absorb_touching(self, partition, session, start);
		attach(self, partition, session, start);
		end_load(self, partition, session);
	} else if (key->held == 0) {
		partition_remove(partition, entry);
	}
	in->broken |= kind == RECORD_AMENDMENT;
}

static const TimeIndex *sessions_of(const Entry *entry)
{
	return &((const KeySessions *)entry)->open;
}

static void open_session(Operator *op)
{
	static const StoreMethods flat = {NULL, save_key, save_changed, load_session, sessions_of};
	static const StoreMethods owning = {release_key, save_key, save_changed, load_session,
	                                    sessions_of};
	SessionOperator *self = (SessionOperator *)op;
	const AggregateNode *spec = self->spec = &op->node->aggregate;
	self->expires = op->node->delay != UNSET && op->node->mode != MODE_COMPLETE;
	store_init(&self->store, (StoreSpec){spec->aggregates.owns_memory ? &owning : &flat, self,
	                                     keyed_shape(spec->keys.count, op->node->keys_by_value),
	                                     sizeof(KeySessions), operator_is_durable(op), 0});
}

static uint64_t growing_bytes(const Operator *op)
{
	return store_heap_bytes(&((const SessionOperator *)op)->store);
}

static PageLayout layout(const Operator *op)
{
	const SessionOperator *self = (const SessionOperator *)op;
	return (PageLayout){keyed_page_bits(&self->store), .part_count = self->spec->aggregates.count};
}

static RowPlaces place_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	const SessionOperator *self = (SessionOperator *)op;
	return (RowPlaces){.keys = keyed_keys(&self->store, self->spec->keys, task, batch)};
}

static const PagingMethods paging = {
	.layout = layout,
	.place_rows = place_rows,
	.place_record = keyed_place_record,
	.survey = keyed_survey,
	.horizon = horizon,
};

const OperatorMethods session_operator = {
	.size = sizeof(SessionOperator),
	.open = open_session,
	.close = keyed_close,
	.push = push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.measure = keyed_measure,
	.growing_bytes = growing_bytes,
	.paging = &paging,
};
