/*
 * State may have to go to disk in the middle of a round. So tasks pass a gate, in order. The one
 * that finds memory tight keeps the later ones there, waits for the earlier ones to end, and then
 * has the operator to itself.
 */
#include "exec/paging/pager.h"

#include "exec/paging/portion.h"
#include "state/row.h"
#include "util/budget.h"
#include "util/hash.h"

enum {
	/* Under a smaller budget, all state is paged from its first row. */
	LEAST_BUDGET = 1 << 20,
	/* When memory is tight, the pageable operators may keep this part of the budget among them. */
	RESIDENT_SHARE = 4,
	/* Fewer keys than this would each be too large for a portion, and gain nothing. */
	FEWEST_ROWS = 16,
	GROWTH_PER_PUSH = 512 << 10, /* a guess, for how soon the state must be measured again */
	MOST_PUSHES_UNCHECKED = 32,
	RECORDS_UNCHECKED = 256,
	/* State of so many bytes in memory takes longer to load than the database takes to open. */
	LARGE_STATE = 8 << 20,
	/* State takes at most about this many times as much in memory as in its pages. */
	EXPANSION = 16,
};

struct Pager {
	Operator *op;
	const PagingMethods *methods;
	unsigned workers, sharers;
	PartMap own_parts;

	OrderedLock gate, deferring;
	unsigned unchecked; /* how many more pushes or records pass before the next check */

	bool is_paged, has_moved;
	PageMap map;
	uint64_t rows;     /* in the pages */
	Deferred deferred; /* while it is paged */
	bool owes_rows;    /* some deferred rows are such as the operator passes on at once */

	Arena scratch;
	bool failed; /* to defer a record of state */
	Error failure;
};

static uint64_t resident_bytes(const Pager *self)
{
	return self->op->methods->measure(self->op).bytes;
}

static void begin_paging(Pager *self, PageSet set)
{
	self->is_paged = true;
	self->map.set = set;
	deferred_init(&self->deferred, self->op, &self->map, self->workers);
}

/* Returns false if the record has no key, or is damaged. */
static bool defer_record(Pager *self, PartMap parts, Text record)
{
	KeyPlace place;
	bool has_key = self->methods->place_record(self->op, parts, record, &self->scratch, &place);
	self->failed =
		self->failed || !deferred_add_state(&self->deferred, parts, has_key ? &place : NULL, record,
	                                        &self->failure);
	arena_reset(&self->scratch);
	return has_key;
}

static void defer_own_record(void *context, Text record)
{
	Pager *self = context;
	defer_record(self, self->own_parts, record);
}

static void evict(Pager *self)
{
	Operator *op = self->op;
	begin_paging(self, (PageSet){self->map.set.database, random_64(), 0, TIME_MAX});
	self->has_moved = true;
	Error error;
	if (!op->methods->save(op, (RecordSink){defer_own_record, self}, true, &error)) {
		self->failed = true;
		self->failure = error;
	}
	operator_reopen(op);
	budget_give_back();
}

static bool check_failure(const Pager *self, Error *error)
{
	if (self->failed)
		*error = self->failure;
	return !self->failed;
}

static uint64_t resident_share(const Pager *self)
{
	return budget_bytes() < LEAST_BUDGET ? 0 : budget_bytes() / RESIDENT_SHARE / self->sharers;
}

/* How much more the resident state may grow, now that memory is tight. 0 if it must go. */
static uint64_t room_left(const Pager *self)
{
	StateSize size = self->op->methods->measure(self->op);
	uint64_t share = resident_share(self);
	uint64_t bytes = size.rows < FEWEST_ROWS ? 0 : size.bytes;
	return share - LESSER(bytes, share);
}

static bool is_time_to_check(Pager *self)
{
	if (self->is_paged || self->unchecked) {
		self->unchecked -= self->unchecked > 0;
		return false;
	}
	return budget_is_tight();
}

static void evict_if_large(Pager *self, Task *task)
{
	task_await_earlier(task);
	if (task_is_cancelled(task))
		return;
	uint64_t room = room_left(self);
	self->unchecked = (unsigned)LESSER(room / GROWTH_PER_PUSH, MOST_PUSHES_UNCHECKED);
	if (room == 0)
		evict(self);
}

/* The tasks before this one may have sent rows, and then the locks downstream wait for it too. */
static bool send_no_rows(Operator *op, Task *task, const RecordBatch *batch)
{
	RecordBatch *none = record_batch_create(&task->arena, batch->width, 0);
	none->continued = batch->continued;
	rows_unpack_texts(op->node->sent, NULL, none, &task->arena);
	return operator_send(op, task, none);
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	Pager *self = op->pager;
	task_acquire(task, &self->gate);
	if (batch->count && is_time_to_check(self))
		evict_if_large(self, task);
	if (!check_failure(self, &task->failure))
		return false;
	if (!self->is_paged) {
		operator_release(&self->deferring, task, batch);
		operator_release(&self->gate, task, batch);
		return op->methods->push(op, port, task, batch);
	}
	bool passes_rows = self->methods->passes_rows && self->methods->passes_rows(op, port);
	uint64_t first_number = deferred_number_rows(&self->deferred, batch);
	self->owes_rows |= passes_rows && batch->count;
	operator_release(&self->gate, task, batch);
	return deferred_add_rows(&self->deferred, &self->deferring, task, port, batch, first_number) &&
	       (!passes_rows || send_no_rows(op, task, batch));
}

bool pager_suits(const Operator *op)
{
	return op->methods->paging && op->node->can_defer_rows && op->methods->paging->layout(op).bits;
}

void pager_create(Operator *op, Database *database, unsigned workers, unsigned sharers)
{
	Pager *self = allocate_zeroed(1, sizeof *self);
	self->op = op;
	self->methods = op->methods->paging;
	self->workers = workers;
	self->sharers = sharers;
	self->map = (PageMap){self->methods->layout(op), {.database = database}};
	size_t count = self->map.layout.part_count;
	int *indexes = allocate_zeroed(count, sizeof *indexes);
	for (size_t i = 0; i < count; i++)
		indexes[i] = (int)i;
	self->own_parts = (PartMap){.indexes = indexes, .count = count};
	op->pager = self;
	op->push_instead = push;
}

static void end_paging(Pager *self)
{
	if (self->is_paged)
		deferred_free(&self->deferred);
	self->has_moved |= self->is_paged;
	self->is_paged = self->owes_rows = false;
	self->rows = 0;
}

void pager_destroy(Pager *self)
{
	if (!self)
		return;
	end_paging(self);
	arena_free(&self->scratch);
	free((void *)self->own_parts.indexes);
	free(self);
}

bool pager_clear(Pager *self, Error *error)
{
	end_paging(self);
	return pages_drop_all(&self->map.set, error);
}

bool pager_is_paged(const Pager *self)
{
	return self->is_paged;
}

const PageSet *pager_pages(const Pager *self)
{
	return &self->map.set;
}

StateSize pager_measure(const Pager *self)
{
	if (!self->is_paged)
		return self->op->methods->measure(self->op);
	const Deferred *deferred = &self->deferred;
	return (StateSize){self->rows, run_builder_size(&deferred->builder),
	                   self->map.set.bytes + runs_bytes_on_disk(deferred->runs)};
}

/* Working through what is deferred */

static void set_wake_time(Pager *self)
{
	if (self->is_paged && self->map.layout.by_clock)
		self->op->wake_at = self->map.set.earliest;
}

/* Raises *watermark to the greatest that a portion was left with. */
static bool do_deferred(Pager *self, PortionWork work, WorkerPool *pool, int64_t *watermark,
                        Error *error)
{
	if (self->deferred.segment_count == 0)
		return true;
	PageSet *set = &self->map.set;
	if ((work.keeps_state || set->bytes) && !database_open(set->database, error))
		return false;
	Results results;
	results_init(&results, self->op, &self->deferred.sources, self->workers);
	work.deferred = &self->deferred;
	work.results = &results;
	work.own_parts = self->own_parts;
	PortionTotals totals;
	bool ok = portions_run(&work, pool, &totals, error);
	set->bytes += (uint64_t)totals.bytes;
	set->earliest = LESSER(set->earliest, totals.earliest);
	self->rows = (uint64_t)GREATER((int64_t)self->rows + totals.rows, 0);
	*watermark = GREATER(*watermark, totals.watermark);

	self->op->rows_numbered += self->deferred.row_count;
	deferred_drop_records(&self->deferred);
	ok = ok && (pool->failed || results_send(&results, pool, error));
	results_free(&results);
	deferred_free(&self->deferred);
	deferred_init(&self->deferred, self->op, &self->map, self->workers);
	self->owes_rows = false;
	set_wake_time(self);
	return ok;
}

static bool settle(Pager *self, WorkerPool *pool, bool is_from_log, Error *error)
{
	PortionWork work = {.keeps_state = true, .is_from_log = is_from_log};
	return check_failure(self, error) && do_deferred(self, work, pool, &(int64_t){TIME_MIN}, error);
}

bool pager_flush(Pager *self, WorkerPool *pool, Error *error)
{
	return !self->owes_rows || settle(self, pool, false, error);
}

typedef struct Visits {
	Deferred *deferred;
	Error *error;
} Visits;

static bool add_visit(void *context, Text address)
{
	const Visits *visits = context;
	return deferred_add_visit(visits->deferred, address, visits->error);
}

static bool list_due_pages(Pager *self, const Progress *progress, Error *error)
{
	int64_t now = self->methods->horizon ? self->methods->horizon(self->op, progress) : TIME_MIN;
	Visits visits = {&self->deferred, error};
	PageSet *set = &self->map.set;
	if (now != EVERY_ENTRY)
		return now == TIME_MIN || pages_list_due(set, now, add_visit, &visits, error);
	set->earliest = TIME_MAX;
	return pages_list_all(set, add_visit, &visits, error);
}

/* The operator itself advances too. It has no state, but works out the watermark to pass on. */
bool pager_advance(Pager *self, WorkerPool *pool, Progress *progress, Error *error)
{
	Operator *op = self->op;
	int64_t watermark = TIME_MIN;
	PortionWork work = {.progress = progress,
	                    .keeps_state =
	                        operator_is_durable(op) || !(progress->closing || progress->is_last)};
	if (self->is_paged && !(list_due_pages(self, progress, error) &&
	                        do_deferred(self, work, pool, &watermark, error)))
		return false;
	if (op->methods->advance && !op->methods->advance(op, pool, progress, error))
		return false;
	op->watermark = GREATER(op->watermark, watermark);
	set_wake_time(self);
	return work.keeps_state || !self->is_paged || pager_clear(self, error);
}

static bool load_own_record(void *context, Text record)
{
	Pager *self = context;
	return self->op->methods->load(self->op, self->own_parts, record);
}

/* A run that ends soon would only put large state away again. */
bool pager_end_batch(Pager *self, Error *error)
{
	if (!self->is_paged)
		return true;
	const Operator *op = self->op;
	uint64_t room = resident_share(self);
	if (operator_is_durable(op) && !op->plan->query->follow)
		room = LESSER(room, LARGE_STATE / 2);
	if (self->map.set.bytes * EXPANSION > room)
		return true;
	if (!pages_read_all(&self->map.set, load_own_record, self, error))
		return false;
	operator_end_loading(self->op, false);
	return pager_clear(self, error);
}

/* Checkpoints */

static uint64_t hash_layout(const Pager *self)
{
	const PageLayout *layout = &self->map.layout;
	const PlanNode *node = self->op->node;
	Buffer facts = {0};
	pack_unsigned(&facts, layout->bits);
	pack_unsigned(&facts, layout->by_pane);
	pack_unsigned(&facts, layout->by_clock);
	pack_unsigned(&facts, node->mode);
	pack_unsigned(&facts, node->delay != UNSET);
	for (size_t i = 0; i < COUNT_OF(layout->rules); i++)
		pack_signed(&facts, layout->rules[i]);
	uint64_t hash = hash_text(buffer_text(&facts), 0);
	buffer_free(&facts);
	return hash;
}

SavedPages pager_saved_pages(const Pager *self)
{
	return (SavedPages){self->map.set, self->rows, self->op->rows_numbered, hash_layout(self)};
}

bool pager_adopt(Pager *self, SavedPages pages)
{
	if (pages.layout != hash_layout(self))
		return false;
	begin_paging(self, pages.set);
	self->rows = pages.rows;
	self->op->rows_numbered = pages.rows_numbered;
	return true;
}

/* The operator gets a record with no key as well, which shows whether it is only damaged. */
bool pager_load(Pager *self, PartMap parts, Text record)
{
	/* A record that merges may have its key read anew, and so belong to another page. */
	if (!parts.merges && is_time_to_check(self)) {
		self->unchecked = RECORDS_UNCHECKED;
		if (room_left(self) == 0)
			evict(self);
	}
	Arena arena = {0};
	if (self->is_paged && self->methods->admit_record)
		record = self->methods->admit_record(self->op, parts, record, &arena);
	bool ok = (self->is_paged && defer_record(self, parts, record)) ||
	          self->op->methods->load(self->op, parts, record);
	arena_free(&arena);
	return ok;
}

bool pager_end_loading(Pager *self, WorkerPool *pool, Error *error)
{
	self->unchecked = 0;
	operator_end_loading(self->op, true);
	set_wake_time(self);
	return !self->is_paged || settle(self, pool, true, error);
}

bool pager_put_away(Pager *self, WorkerPool *pool, Error *error)
{
	if (self->is_paged || resident_bytes(self) < LARGE_STATE || !database_is_available())
		return true;
	evict(self);
	return settle(self, pool, false, error) && pager_end_batch(self, error);
}

bool pager_take_move(Pager *self)
{
	bool has_moved = self->has_moved;
	self->has_moved = false;
	return has_moved;
}
