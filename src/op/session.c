/*
 * --session. A key's open sessions never touch, so one timeline orders them by start and by end. A
 * row joins the sessions that its span touches, and they become one. Most rows fall in their key's
 * latest session, and need no search.
 */
#include "op/keyed.h"

enum {
	AHEAD = 8
};

typedef struct Session {
	Tracked tracked;
	uint32_t heap_bytes;
	int64_t start, end;
	struct KeySessions *key;
	char state[];
} Session;

typedef struct KeySessions {
	Entry entry;
	Timeline open;   /* by start */
	Session *latest; /* the last of them, or NULL if that is not known */
	size_t held;     /* those, and any that are being written */
} KeySessions;

typedef struct SessionOperator {
	Operator op;
	Store store;
	const AggregateStage *spec;
	bool expires;
} SessionOperator;

static size_t session_size(const SessionOperator *self)
{
	return sizeof(Session) + self->spec->aggregates.state_size;
}

static Session *create(const SessionOperator *self, Lane *lane, KeySessions *key)
{
	Session *session = memset(slab_take(&lane->slab, session_size(self)), 0, session_size(self));
	session->key = key;
	key->held++;
	lane->rows++;
	return session;
}

static void destroy(const SessionOperator *self, Lane *lane, Session *session)
{
	session->key->held--;
	lane->rows--;
	lane->heap_bytes -= session->heap_bytes;
	aggregates_release(&self->spec->aggregates, session->state);
	slab_give(&lane->slab, session, session_size(self));
}

static void attach(const SessionOperator *self, Lane *lane, Session *session, int64_t start)
{
	KeySessions *key = session->key;
	session->start = start;
	timeline_add(&key->open, &lane->slab, (Moment){start, session});
	if (self->expires)
		timers_arm(&lane->timers, &key->entry.timer, session->end);
}

/* The checkpoint knows a session by its start, so it forgets one that leaves the timeline. */
static const Moment *detach(Lane *lane, Session *session, TimelineCursor *cursor)
{
	KeySessions *key = session->key;
	if (journal_unlist(&lane->journal, &session->tracked)) {
		pack_signed(lane_begin_record(lane, RECORD_GONE, &key->entry), session->start);
		journal_end(&lane->journal);
	}
	if (key->latest == session)
		key->latest = NULL;
	return timeline_remove(&key->open, &lane->slab, cursor);
}

/* A batch on its way through the lanes. Rows are placed one by one, and aggregated together. */
typedef struct Arrivals {
	const SessionOperator *self;
	const Value *times;
	const AggregateInput *input;
	char **states;        /* of the rows that are placed and not yet aggregated */
	const uint32_t *rows; /* those rows */
	size_t count;
} Arrivals;

static void aggregate_placed(Arrivals *arrivals, Lane *lane)
{
	const AggregateSet *aggregates = &arrivals->self->spec->aggregates;
	aggregates_update(aggregates, arrivals->input, arrivals->states, arrivals->rows,
	                  arrivals->count);
	for (size_t i = 0; aggregates->owns_memory && i < arrivals->count; i++) {
		Session *session = (Session *)(arrivals->states[i] - offsetof(Session, state));
		lane_count_state(lane, aggregates, session->state, &session->heap_bytes);
	}
	arrivals->rows += arrivals->count;
	arrivals->count = 0;
}

/* Merges the sessions that a row touches, or starts one. A row is too short to touch three. */
static Session *search(Arrivals *arrivals, Lane *lane, KeySessions *key, int64_t time, int64_t end)
{
	const SessionOperator *self = arrivals->self;
	TimelineCursor cursor;
	const Moment *next = timeline_seek(&key->open, time + 1, &cursor);
	Session *later = next && next->time <= end ? next->item : NULL;
	bool is_latest = !next || (later && !detach(lane, later, &cursor));
	const Moment *previous = timeline_previous(&cursor);
	Session *session = previous ? previous->item : NULL;

	if (!session || session->end < time) {
		session = later ? later : create(self, lane, key);
		session->end = later ? later->end : end;
		attach(self, lane, session, time);
	} else if (later) {
		aggregate_placed(arrivals, lane);
		aggregates_merge(&self->spec->aggregates, session->state, later->state);
		session->end = later->end;
		destroy(self, lane, later);
	}
	if (is_latest)
		key->latest = session;
	return session;
}

static Session *place(Arrivals *arrivals, Lane *lane, KeySessions *key, int64_t time)
{
	int64_t end = time + arrivals->self->spec->size;
	Session *session = key->latest;
	if (!session || time < session->start || time > session->end)
		session = search(arrivals, lane, key, time, end);
	session->end = GREATER(session->end, end);
	lane_note_change(lane, &session->tracked);
	return session;
}

static void add_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	Arrivals *arrivals = context;
	arrivals->rows = rows.rows;
	for (size_t i = 0; i < rows.count; i++) {
		/* First the latest session is fetched; then, if the row is beyond it, the timeline. */
		const KeySessions *far = entries[LESSER(i + 2 * AHEAD, rows.count - 1)];
		if (far->latest) {
			prefetch(far->latest);
			prefetch((char *)far->latest + session_size(arrivals->self) - 1);
		}
		size_t ahead = LESSER(i + AHEAD, rows.count - 1);
		const KeySessions *near = entries[ahead];
		if (near->latest && arrivals->times[rows.rows[ahead]].integer > near->latest->end)
			timeline_prefetch(&near->open);

		Session *session = place(arrivals, lane, entries[i], arrivals->times[rows.rows[i]].integer);
		arrivals->states[arrivals->count++] = session->state;
	}
	aggregate_placed(arrivals, lane);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	SessionOperator *self = (SessionOperator *)op;
	const Stage *stage = op->stage;
	Key *keys = keyed_keys(&self->store, self->spec->keys, task, batch);
	Arrivals arrivals = {
		.self = self,
		.times = batch->columns[stage->time],
		.input = aggregates_evaluate(&self->spec->aggregates, &task->evaluator, batch),
		.states = ARENA_ARRAY(&task->arena, char *, batch->count),
	};
	int64_t watermark = stage->mode != MODE_COMPLETE || op->plan->live ? op->watermark : TIME_MIN;
	Selection timely = keyed_drop_late(task, batch, stage->time, self->spec->size, watermark);
	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, timely.count);
	size_t count = 0;
	for (size_t i = 0; i < timely.count; i++) {
		rows[count] = (uint32_t)selected_row(timely, i);
		count += !value_is_null(arrivals.times[rows[count]]);
	}
	keyed_pass(&self->store, task, batch, keys, (Selection){rows, count}, add_rows, &arrivals);
}

static int64_t collect(void *owner, Lane *lane, Entry *entry, int64_t watermark)
{
	(void)owner;
	KeySessions *key = (KeySessions *)entry;
	int64_t past = TIME_MIN;
	TimelineCursor cursor;
	for (const Moment *moment = timeline_first(&key->open, &cursor); moment;) {
		Session *session = moment->item;
		if (session->end > watermark) {
			timers_arm(&lane->timers, &entry->timer, session->end);
			break;
		}
		sorter_by_integer(&lane->closed, session->start);
		sorter_by_integer(&lane->closed, session->end);
		sorter_by_key(&lane->closed, lane->entries.shape, lane_key(lane, entry));
		sorter_add(&lane->closed, session);
		past = session->end;
		moment = watermark == EVERY_ENTRY ? timeline_next(&cursor) : detach(lane, session, &cursor);
	}
	return past;
}

static Batch *make_rows(Operator *op, Task *task, void **sessions, size_t count)
{
	const SessionOperator *self = (SessionOperator *)op;
	const AggregateStage *spec = self->spec;
	Arena *arena = &task->arena;
	Batch *batch = batch_create(arena, op->plan->slot_count, count);
	Value *starts = batch_add_column(batch, arena, spec->start);
	Value *ends = batch_add_column(batch, arena, spec->end);
	Value *times = batch_add_column(batch, arena, spec->time);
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
	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	for (size_t row = 0; row < count; row++)
		keys[row] =
			key_cursor(lane_key(self->store.lanes, &((Session *)sessions[row])->key->entry));
	operator_add_keys(batch, spec->keys, keys, arena);
	aggregates_finish(&spec->aggregates, states, batch, arena);
	return batch;
}

static void discard(void *owner, Lane *lane, void *session)
{
	KeySessions *key = ((Session *)session)->key;
	destroy(owner, lane, session);
	if (key->held == 0)
		lane_remove(lane, &key->entry);
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	SessionOperator *self = (SessionOperator *)op;
	bool complete = op->stage->mode == MODE_COMPLETE;
	if (!complete && !tick->closing) {
		keyed_collect(&self->store, crew, keyed_watermark(op, tick), collect, self);
		keyed_emit(op, &self->store, crew, make_rows, discard);
		return true;
	}
	int64_t past = keyed_collect(&self->store, crew, EVERY_ENTRY, collect, self);
	keyed_emit(op, &self->store, crew, make_rows, NULL);
	if (!complete) {
		store_clear(&self->store);
		op->watermark = GREATER(op->watermark, past);
	}
	return true;
}

static void save_session(void *owner, Lane *lane, Tracked *thing)
{
	const SessionOperator *self = owner;
	const Session *session = (Session *)thing;
	Buffer *record = lane_begin_record(lane, RECORD_PUT, &session->key->entry);
	pack_signed(record, session->start);
	pack_signed(record, session->end);
	aggregates_save(&self->spec->aggregates, session->state, record);
	journal_end(&lane->journal);
}

static void save_key(void *owner, Lane *lane, Entry *entry)
{
	TimelineCursor cursor;
	const Moment *moment = timeline_first(&((KeySessions *)entry)->open, &cursor);
	for (; moment; moment = timeline_next(&cursor))
		save_session(owner, lane, moment->item);
}

static void release_key(void *owner, Lane *lane, Entry *entry)
{
	(void)lane;
	const SessionOperator *self = owner;
	TimelineCursor cursor;
	const Moment *moment = timeline_first(&((KeySessions *)entry)->open, &cursor);
	for (; moment; moment = timeline_next(&cursor))
		aggregates_release(&self->spec->aggregates, ((Session *)moment->item)->state);
}

static void load_session(void *owner, Lane *lane, Entry *entry, RecordKind kind, PartMap parts,
                         Unpacker *in)
{
	const SessionOperator *self = owner;
	KeySessions *key = (KeySessions *)entry;
	int64_t start = unpack_time(in);
	TimelineCursor cursor;
	const Moment *saved = timeline_seek(&key->open, start, &cursor);
	if (saved && saved->time == start) {
		Session *session = saved->item;
		detach(lane, session, &cursor);
		destroy(self, lane, session);
	}
	if (kind == RECORD_PUT) {
		Session *session = create(self, lane, key);
		session->end = unpack_time(in);
		attach(self, lane, session, start);
		aggregates_load(&self->spec->aggregates, parts, session->state, in);
		lane_count_state(lane, &self->spec->aggregates, session->state, &session->heap_bytes);
		lane_note_change(lane, &session->tracked);
	} else if (key->held == 0) {
		lane_remove(lane, entry);
	}
	in->broken |= kind == RECORD_MATCHED;
}

static void open_session(Operator *op)
{
	static const StoreMethods flat = {NULL, save_key, save_session, load_session};
	static const StoreMethods owning = {release_key, save_key, save_session, load_session};
	SessionOperator *self = (SessionOperator *)op;
	const AggregateStage *spec = self->spec = &op->stage->aggregate;
	self->expires = op->stage->delay != UNSET && op->stage->mode != MODE_COMPLETE;
	store_init(&self->store, (StoreSpec){spec->aggregates.owns_memory ? &owning : &flat, self,
	                                     keyed_shape(spec->keys.count), sizeof(KeySessions),
	                                     op->plan->durable, 0});
}

const OperatorMethods session_operator = {
	.size = sizeof(SessionOperator),
	.open = open_session,
	.close = keyed_close,
	.push = push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.measure = keyed_measure,
};
