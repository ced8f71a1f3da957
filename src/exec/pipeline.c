/*
 * Every edge carries a watermark. At the end of a micro-batch the query's watermark is put on the
 * edges that leave the inputs. Then the operators advance in the plan's order, which has each after
 * those that feed it. An operator goes by the least watermark of its input edges, and puts that on
 * its output edges, or a lower one if it still holds rows.
 *
 * An operator that recomputes is closed each time that it advances, and then opened again. A static
 * one advances not with the micro-batch, but when its tables have been read.
 */
#include "exec/pipeline.h"

#include "exec/paging/pager.h"
#include "exec/registry.h"
#include "util/temporary.h"

#include <assert.h>

struct Pipeline {
	const Plan *plan;
	Arena arena;
	Operator **operators;    /* by node, and then the outputs */
	OperatorEdgeList *scans; /* the edges that leave each input */
	OperatorList stateful;
	WorkerPool *pool;
	Database *saved, *scratch; /* for the pages of durable operators, and of the others */
	OperatorList flushed;      /* those whose deferred rows cannot wait for the micro-batch's end */
	size_t output_count;
	Spilled *spilled; /* by node */
};

Operator *operator_create(const Plan *plan, const PlanNode *node)
{
	return operator_open(operator_methods_for(node), plan, node);
}

void operator_destroy(Operator *op)
{
	pager_destroy(op->pager);
	operator_close(op);
}

static OperatorEdgeList connect(Pipeline *self, EdgeList edges)
{
	OperatorEdge *items = ARENA_ARRAY(&self->arena, OperatorEdge, edges.count);
	for (size_t i = 0; i < edges.count; i++) {
		Edge edge = edges.items[i];
		Operator *to = self->operators[edge.node];
		assert(!to->inputs[edge.port]);
		items[i] = (OperatorEdge){to, edge.port, TIME_MIN};
		to->inputs[edge.port] = &items[i];
	}
	return (OperatorEdgeList){items, edges.count};
}

/* Where two streams meet, the result depends on how their rows take turns. */
static void find_flushed_operators(Pipeline *self)
{
	const Plan *plan = self->plan;
	bool *leads_to_meeting = arena_zeroed(&self->arena, plan->node_count);
	for (size_t i = plan->node_count; i-- > 0;) {
		EdgeList edges = plan->nodes[i].outputs;
		for (size_t e = 0; e < edges.count; e++) {
			size_t to = edges.items[e].node;
			if (to >= plan->node_count)
				continue;
			bool meets = self->operators[to]->inputs[PORT_RIGHT] &&
			             (plan->nodes[to].kind != NODE_LOOKUP || edges.items[e].port == PORT_RIGHT);
			leads_to_meeting[i] |= meets || leads_to_meeting[to];
		}
	}
	for (size_t i = 0; i < plan->node_count; i++)
		if (leads_to_meeting[i] && self->operators[i]->pager)
			*ARENA_PUSH(&self->arena, self->flushed.items, self->flushed.count) =
				self->operators[i];
}

static void add_pagers(Pipeline *self)
{
	unsigned count = 0;
	for (size_t i = 0; i < self->plan->node_count; i++)
		count += pager_suits(self->operators[i]);
	for (size_t i = 0; i < self->plan->node_count; i++) {
		Operator *op = self->operators[i];
		Database *database = operator_is_durable(op) && self->saved ? self->saved : self->scratch;
		if (pager_suits(op))
			pager_create(op, database, self->pool->size, count);
	}
	find_flushed_operators(self);
}

Pipeline *pipeline_create(const Plan *plan, OperatorList outputs, WorkerPool *pool, Database *saved)
{
	Pipeline *self = allocate_zeroed(1, sizeof *self);
	self->plan = plan;
	self->pool = pool;
	self->saved = saved;
	self->output_count = outputs.count;
	self->spilled = arena_zeroed(&self->arena, plan->node_count * sizeof *self->spilled);
	self->scratch = database_create(temporary_place(), NULL, 0);
	self->operators = ARENA_ARRAY(&self->arena, Operator *, plan->node_count + outputs.count);
	self->stateful.items = ARENA_ARRAY(&self->arena, Operator *, plan->node_count);
	self->scans = ARENA_ARRAY(&self->arena, OperatorEdgeList, plan->input_count);
	for (size_t i = 0; i < plan->node_count; i++) {
		self->operators[i] = operator_create(plan, &plan->nodes[i]);
		if (plan->nodes[i].saves_state)
			self->stateful.items[self->stateful.count++] = self->operators[i];
	}
	for (size_t i = 0; i < outputs.count; i++)
		self->operators[plan->node_count + i] = outputs.items[i];

	for (size_t i = 0; i < plan->input_count; i++)
		self->scans[i] = connect(self, plan->inputs[i].outputs);
	for (size_t i = 0; i < plan->node_count; i++)
		self->operators[i]->outputs = connect(self, plan->nodes[i].outputs);
	add_pagers(self);
	return self;
}

void pipeline_destroy(Pipeline *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->plan->node_count; i++)
		operator_destroy(self->operators[i]);
	database_destroy(self->scratch);
	arena_free(&self->arena);
	free(self);
}

void pipeline_push(Pipeline *self, size_t input, Task *task, RecordBatch *batch)
{
	edges_push(self->scans[input], task, batch);
}

static bool clear_tables(OperatorEdgeList edges, Error *error)
{
	bool ok = true;
	for (size_t i = 0; ok && i < edges.count; i++) {
		Operator *to = edges.items[i].to;
		if (to->node->is_static) {
			ok = clear_tables(to->outputs, error);
			continue;
		}
		to->methods->clear_table(to);
		ok = !to->pager || pager_clear(to->pager, error);
	}
	return ok;
}

bool pipeline_restart_input(Pipeline *self, size_t input, Error *error)
{
	assert(self->plan->inputs[input].is_table);
	return clear_tables(self->scans[input], error);
}

static bool passes_rows_at_once(const Operator *op)
{
	return op->node && !op->methods->advance;
}

/* A join need not hold the rows of one side once the other has ended. */
static void end_edges(OperatorEdgeList edges)
{
	for (size_t i = 0; i < edges.count; i++) {
		Operator *to = edges.items[i].to;
		if (to->has_ended[edges.items[i].port])
			continue;
		to->has_ended[edges.items[i].port] = true;
		bool awaits_right =
			to->inputs[PORT_RIGHT] && to->node->kind != NODE_LOOKUP && !to->has_ended[PORT_RIGHT];
		if (passes_rows_at_once(to) && to->has_ended[PORT_LEFT] && !awaits_right)
			end_edges(to->outputs);
	}
}

void pipeline_end_input(Pipeline *self, size_t input)
{
	end_edges(self->scans[input]);
}

/* Whether every path along these edges meets an exhausted operator before it meets an output. */
static bool all_exhausted(OperatorEdgeList edges)
{
	for (size_t i = 0; i < edges.count; i++) {
		const Operator *to = edges.items[i].to;
		if (!to->exhausted && !all_exhausted(to->outputs))
			return false;
	}
	return edges.count > 0;
}

bool pipeline_is_exhausted(const Pipeline *self, size_t input)
{
	return all_exhausted(self->scans[input]);
}

/* A join's rows have the event time of its left side. */
static void note_latest(OperatorEdgeList edges, int64_t time)
{
	for (size_t i = 0; i < edges.count; i++) {
		Operator *to = edges.items[i].to;
		if (!to->node || time <= to->latest_read ||
		    (edges.items[i].port == PORT_RIGHT && to->node->kind != NODE_UNION))
			continue;
		to->latest_read = time;
		note_latest(to->outputs, time);
	}
}

void pipeline_note_latest(Pipeline *self, size_t input, int64_t time)
{
	note_latest(self->scans[input], time);
}

static void set_watermarks(OperatorEdgeList edges, int64_t watermark)
{
	for (size_t i = 0; i < edges.count; i++)
		edges.items[i].watermark = watermark;
}

static int64_t input_watermark(const Operator *op)
{
	assert(op->inputs[PORT_LEFT]);
	if (op->node->delay == UNSET)
		return TIME_MIN;
	int64_t least = TIME_MAX;
	for (Port port = 0; port < PORTS && op->inputs[port]; port++)
		least = LESSER(least, op->inputs[port]->watermark);
	return least == TIME_MIN ? least : least + op->node->watermark_shift;
}

static bool start_afresh(Operator *op, Error *error)
{
	op->watermark = TIME_MIN;
	op->last_pane = TIME_MIN;
	op->wake_at = TIME_MAX;
	op->full = op->exhausted = false;
	operator_reopen(op);
	return !op->pager || pager_clear(op->pager, error);
}

static void fail_in(Pipeline *self, const Operator *op, Error *error)
{
	operator_name_in_error(op, error);
	worker_pool_fail(self->pool, error);
}

/* In the plan's order, so that what one flushes into another is flushed too. */
static bool flush(Pipeline *self, OperatorList list, Error *error)
{
	for (size_t i = 0; i < list.count && !self->pool->failed; i++)
		if (list.items[i]->pager && !pager_flush(list.items[i]->pager, self->pool, error))
			fail_in(self, list.items[i], error);
	return worker_pool_check(self->pool, error);
}

bool pipeline_flush(Pipeline *self, Error *error)
{
	return flush(self, self->flushed, error);
}

bool pipeline_flush_all(Pipeline *self, Error *error)
{
	return flush(self, pipeline_operators(self), error);
}

/* The rows that it closes are not late downstream, as those operators have yet to advance. */
static bool advance_alone(Operator *op, WorkerPool *pool, Progress progress, Error *error)
{
	int64_t watermark = progress.watermark = input_watermark(op);
	progress.closing |= op->node->recomputes;
	bool ok = op->pager ? pager_advance(op->pager, pool, &progress, error)
	                    : !op->methods->advance || op->methods->advance(op, pool, &progress, error);
	if (!ok || pool->failed)
		return ok;
	assert(progress.watermark <= watermark);
	op->watermark = GREATER(op->watermark, watermark);
	set_watermarks(op->outputs, op->node->is_static ? TIME_MAX : progress.watermark);
	if (op->node->recomputes)
		return start_afresh(op, error);
	return !op->pager || pager_end_batch(op->pager, error);
}

static void advance(Pipeline *self, Operator *op, Progress progress, Error *error)
{
	uint64_t on_disk = operator_measure(op).bytes_on_disk;
	self->spilled[op->node - self->plan->nodes] =
		(Spilled){on_disk || operator_is_paged(op), on_disk};
	memory_set_stage(op->node->title);
	if (!advance_alone(op, self->pool, progress, error))
		fail_in(self, op, error);
	memory_set_stage(NULL);
	pipeline_flush(self, error);
	if (progress.closing && !self->plan->durable)
		end_edges(op->outputs);
}

bool pipeline_finish_tables(Pipeline *self, size_t group, int64_t now, Error *error)
{
	const Plan *plan = self->plan;
	for (size_t i = 0; i < plan->node_count && !self->pool->failed; i++)
		if (plan->nodes[i].is_static && plan->nodes[i].table_group == group)
			advance(self, self->operators[i], (Progress){.now = now}, error);
	return worker_pool_check(self->pool, error);
}

static bool reclaim(const Pipeline *self, Database *database, Error *error)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < self->plan->node_count; i++) {
		const Pager *pager = self->operators[i]->pager;
		if (pager && pager_pages(pager)->database == database)
			bytes += pager_pages(pager)->bytes;
	}
	return database_reclaim(database, bytes, error);
}

bool pipeline_advance(Pipeline *self, Progress progress, Error *error)
{
	const Plan *plan = self->plan;
	/* A lookup's table is always complete, so it holds no watermark back. */
	for (size_t i = 0; i < plan->input_count; i++)
		set_watermarks(self->scans[i], plan->inputs[i].is_table ? TIME_MAX : progress.watermark);
	for (size_t i = 0; i < plan->node_count && !self->pool->failed; i++)
		if (!plan->nodes[i].is_static)
			advance(self, self->operators[i], progress, error);
	for (size_t i = 0; i < self->output_count && !self->pool->failed; i++) {
		Operator *output = self->operators[plan->node_count + i];
		if (output->methods->advance &&
		    !output->methods->advance(output, self->pool, &progress, error))
			fail_in(self, output, error);
	}
	return worker_pool_check(self->pool, error) && reclaim(self, self->scratch, error);
}

bool pipeline_prepare_commit(Pipeline *self, bool is_last, Error *error)
{
	for (size_t i = 0; is_last && i < self->stateful.count && !self->pool->failed; i++) {
		Operator *op = self->stateful.items[i];
		if (op->pager && !pager_put_away(op->pager, self->pool, error))
			fail_in(self, op, error);
	}
	if (!worker_pool_check(self->pool, error) || !reclaim(self, self->saved, error))
		return false;
	if (is_last)
		database_settle(self->saved);
	return true;
}

OperatorList pipeline_operators(const Pipeline *self)
{
	return (OperatorList){self->operators, self->plan->node_count};
}

OperatorList pipeline_stateful_operators(const Pipeline *self)
{
	return self->stateful;
}

StateSize pipeline_state_size(const Pipeline *self)
{
	StateSize total = {0};
	for (size_t i = 0; i < self->stateful.count; i++) {
		StateSize size = operator_measure(self->stateful.items[i]);
		total.rows += size.rows;
		total.bytes += size.bytes;
		total.bytes_on_disk += size.bytes_on_disk;
	}
	return total;
}

Spilled pipeline_spilled(const Pipeline *self, size_t node)
{
	return self->spilled[node];
}

StateSize operator_measure(const Operator *op)
{
	if (op->pager)
		return pager_measure(op->pager);
	return op->methods->measure ? op->methods->measure(op) : (StateSize){0};
}

bool operator_is_paged(const Operator *op)
{
	return op->pager && pager_is_paged(op->pager);
}

bool operator_save(Operator *op, RecordSink sink, bool everything, Error *error)
{
	if (operator_is_paged(op) || op->methods->save(op, sink, everything, error))
		return true;
	operator_name_in_error(op, error);
	return false;
}

bool operator_load(Operator *op, PartMap parts, Text record)
{
	memory_set_stage(op->node->title);
	return op->pager ? pager_load(op->pager, parts, record) : op->methods->load(op, parts, record);
}

bool operator_finish_loading(Operator *op, WorkerPool *pool, Error *error)
{
	if (!op->pager) {
		operator_end_loading(op, true);
	} else if (!pager_end_loading(op->pager, pool, error)) {
		operator_name_in_error(op, error);
		return false;
	}
	memory_set_stage(NULL);
	return worker_pool_check(pool, error);
}
