/*
 * --lookup: a join to a table. The table changes only between batches, so probing takes no gate. A
 * key's first row lies in its entry when it fits, and then a probe touches nothing else.
 */
#include "op/keyed.h"
#include "op/pairing.h"

typedef struct Link {
	struct Link *next;
	char row[]; /* a KeptRow */
} Link;

typedef struct TableKey {
	Entry entry;
	Link *last;     /* of a ring of the rows that are not in `first` */
	char first[16]; /* a KeptRow, if the entry is marked */
} TableKey;

typedef struct LookupOperator {
	Operator op;
	Store store;
	RowShape shape;
	Gate warning_gate;
	bool warns; /* of the next key that the table holds twice */
} LookupOperator;

typedef struct TableRows {
	const Text *packed;
	size_t first_repeat;
} TableRows;

static void add_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	TableRows *table = context;
	for (size_t i = 0; i < rows.count; i++) {
		TableKey *key = entries[i];
		Text packed = table->packed[rows.rows[i]];
		if (key->last || entry_header(key)->marks) {
			table->first_repeat = LESSER(table->first_repeat, rows.rows[i]);
		} else if (packed.size <= sizeof key->first - offsetof(KeptRow, bytes)) {
			row_place(key->first, packed, ROW_UNMATCHED);
			entry_header(key)->marks = 1;
			continue;
		}
		Link *link = slab_take(&lane->slab, sizeof *link + row_room(packed.size));
		row_place(link->row, packed, ROW_UNMATCHED);
		link->next = key->last ? key->last->next : link;
		if (key->last)
			key->last->next = link;
		key->last = link;
	}
}

static void warn_of_repeat(const LookupOperator *self, Task *task, const Origin *origin, Key key)
{
	Buffer spelling = {0};
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < self->store.spec.shape.columns; c++) {
		buffer_add_string(&spelling, c ? ", " : "");
		value_spell(&spelling, key_take_value(&cursor, &task->arena), self->op.plan->zone);
	}
	problem_add(&task->problems, PROBLEM_NOTE, origin,
	            "the lookup table has the key '%.*s' more than once, so a row that matches it is "
	            "written once for each",
	            TEXT_ARGS(text_excerpt(buffer_text(&spelling))));
	buffer_free(&spelling);
}

static void push_right(Operator *op, Task *task, Batch *batch)
{
	LookupOperator *self = (LookupOperator *)op;
	KeyShape shape = self->store.spec.shape;
	Key *keys = operator_keys(shape, op->stage->join.right_keys.items, task, batch);
	Selection rows = pairing_with_keys(shape, keys, select_all(batch), &task->arena);
	TableRows table = {rows_pack(self->shape, batch, rows, &task->arena), SIZE_MAX};
	keyed_pass(&self->store, task, batch, keys, rows, add_rows, &table);

	gate_enter(&self->warning_gate, task->ticket);
	if (self->warns && table.first_repeat != SIZE_MAX) {
		warn_of_repeat(self, task, batch_origin(batch, table.first_repeat),
		               keys[table.first_repeat]);
		self->warns = false;
	}
	operator_leave(&self->warning_gate, task, batch);
}

static void offer_candidates(Pairing *pairing, size_t row, TableKey *key)
{
	if (entry_header(key)->marks) {
		/* By the time it is unpacked, the entry would be out of the cache again. */
		void *copy = arena_allocate(&pairing->task->arena, sizeof key->first);
		if (!pairing_offer(pairing, row,
		                   (Moment){NO_TIME, memcpy(copy, key->first, sizeof key->first)}))
			return;
	}
	for (Link *link = key->last; link;) {
		link = link->next;
		if (!pairing_offer(pairing, row, (Moment){NO_TIME, link->row}) || link == key->last)
			return;
	}
}

/* The table has no null key, so one finds nothing. */
static void probe(const Store *store, Pairing *pairing, const Key *keys, size_t first, size_t count)
{
	uint32_t rows[STORE_FIND_KEYS];
	void *found[STORE_FIND_KEYS];
	for (size_t i = 0; i < count; i++)
		rows[i] = (uint32_t)(first + i);
	store_find_many(store, keys, rows, count, found);
	for (size_t i = 0; i < count; i++)
		if (found[i] && ((TableKey *)found[i])->last)
			prefetch(((TableKey *)found[i])->last);
	for (size_t i = 0; i < count; i++) {
		if (found[i])
			offer_candidates(pairing, rows[i], found[i]);
		pairing_end_row(pairing, rows[i]);
	}
}

static void push(Operator *op, Task *task, Batch *batch)
{
	const LookupOperator *self = (LookupOperator *)op;
	const JoinStage *spec = &op->stage->join;
	Key *keys = operator_keys(self->store.spec.shape, spec->left_keys.items, task, batch);
	PairingRules rules = {
		.slots = op->stage->carried,
		.held = self->shape,
		.wanted = spec->how == JOIN_SEMI   ? PAIRS_FIRST
	              : spec->how == JOIN_ANTI ? PAIRS_NONE
	                                       : PAIRS_ALL,
		.writes_unmatched = spec->how == JOIN_LEFT || spec->how == JOIN_ANTI,
	};
	Pairing pairing;
	pairing_start(&pairing, rules, op, task, batch);
	for (size_t first = 0; first < batch->count; first += STORE_FIND_KEYS)
		probe(&self->store, &pairing, keys, first, LESSER(batch->count - first, STORE_FIND_KEYS));
	operator_push(op->next, task, pairing_finish(&pairing));
}

static void open_lookup(Operator *op)
{
	static const StoreMethods methods = {0};
	LookupOperator *self = (LookupOperator *)op;
	const JoinStage *spec = &op->stage->join;
	self->shape = (RowShape){spec->right_carried, NO_SLOT, 0};
	self->warns = spec->left_keys.count && !spec->residual &&
	              (spec->how == JOIN_INNER || spec->how == JOIN_LEFT);
	store_init(&self->store, (StoreSpec){&methods, self, keyed_shape(spec->left_keys.count),
	                                     sizeof(TableKey), false, 0});
}

/* The table is never saved, so it has bytes but counts no rows. */
const OperatorMethods lookup_operator = {
	.size = sizeof(LookupOperator),
	.open = open_lookup,
	.close = keyed_close,
	.push = push,
	.push_right = push_right,
	.forget_right = keyed_close,
	.measure = keyed_measure,
};
