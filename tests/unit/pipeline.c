/* The pipeline on plans made by hand: edges, their watermarks, and operators that fail. */
#include "check.h"

#include "exec/pipeline.h"

#include <sched.h>
#include <unistd.h>

enum {
	THREADS = 4,
	TASKS = 40,
	MOST_NODES = 4,
};

/* An output. Each task has one row, which holds the task's index. */
typedef struct Collector {
	Operator op;
	OrderedLock lock;
	int64_t rows[TASKS];
	size_t count;
} Collector;

static bool collect(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	Collector *self = (Collector *)op;
	CHECK(port == PORT_LEFT);
	task_acquire(task, &self->lock);
	for (size_t row = 0; row < batch->count && !task_is_cancelled(task); row++)
		self->rows[self->count++] = batch->columns[0][row].integer;
	batch->columns[0] = NULL; /* another output must not see this */
	operator_release(&self->lock, task, batch);
	return true;
}

static bool has_first_rows(const Collector *collector, size_t count)
{
	for (size_t i = 0; i < collector->count; i++)
		if (collector->rows[i] != (int64_t)i)
			return false;
	return collector->count == count;
}

typedef struct Fixture {
	Plan plan;
	InputPlan inputs[2];
	PlanNode nodes[MOST_NODES];
	Collector outputs[2];
	WorkerPool pool;
	Pipeline *pipeline;
	Operator **operators;
	size_t ended; /* tasks, in this round */
} Fixture;

/* Each node passes its rows on, until the test gives it another kind or other methods. */
static void begin(Fixture *f, size_t input_count, size_t node_count)
{
	static const char *const titles[] = {"--first", "--second", "--third", "--fourth"};
	*f = (Fixture){.plan = {.inputs = f->inputs,
	                        .input_count = input_count,
	                        .nodes = f->nodes,
	                        .node_count = node_count}};
	for (size_t i = 0; i < node_count; i++)
		f->nodes[i] = (PlanNode){.kind = NODE_PROJECT, .title = titles[i], .mode = MODE_APPEND};
}

static void add_edge(Fixture *f, EdgeList *from, size_t node, Port port)
{
	*ARENA_PUSH(&f->plan.arena, from->items, from->count) = (Edge){node, port};
}

static void set_limit(PlanNode *node, uint64_t limit)
{
	node->kind = NODE_LIMIT;
	node->limit.count = limit;
}

static void end_task(void *context, Task *task)
{
	Fixture *f = context;
	CHECK(task->ticket.index == f->ended++);
}

static void start(Fixture *f)
{
	static const OperatorMethods methods = {.push = collect};
	Operator *outputs[] = {&f->outputs[0].op, &f->outputs[1].op};
	outputs[0]->methods = outputs[1]->methods = &methods;
	worker_pool_init(&f->pool, THREADS, end_task, f);
	f->pipeline =
		pipeline_create(&f->plan, (OperatorList){outputs, COUNT_OF(outputs)}, &f->pool, NULL);
	f->operators = pipeline_operators(f->pipeline).items;
}

static void finish(Fixture *f)
{
	worker_pool_free(&f->pool);
	pipeline_destroy(f->pipeline);
	arena_free(&f->plan.arena);
}

static RecordBatch *one_row(Task *task, size_t index)
{
	RecordBatch *batch = record_batch_create(&task->arena, 1, 1);
	*record_batch_add_column(batch, &task->arena, 0) = value_integer((int64_t)index);
	return batch;
}

static void scan_row(void *context, Task *task, size_t index)
{
	pipeline_push(((Fixture *)context)->pipeline, 0, task, one_row(task, index));
}

static void scan(Fixture *f)
{
	worker_pool_run_round(&f->pool, TASKS, true, scan_row, f);
	CHECK(f->ended == TASKS);
}

static void fan_out(uint64_t second_limit)
{
	Fixture f;
	begin(&f, 1, 3);
	set_limit(&f.nodes[1], 5);
	set_limit(&f.nodes[2], second_limit);
	add_edge(&f, &f.inputs[0].outputs, 0, PORT_LEFT);
	add_edge(&f, &f.nodes[0].outputs, 1, PORT_LEFT);
	add_edge(&f, &f.nodes[0].outputs, 2, PORT_LEFT);
	add_edge(&f, &f.nodes[1].outputs, 3, PORT_LEFT);
	add_edge(&f, &f.nodes[2].outputs, 4, PORT_LEFT);
	start(&f);
	scan(&f);
	CHECK(has_first_rows(&f.outputs[0], 5));
	CHECK(has_first_rows(&f.outputs[1], LESSER(second_limit, TASKS)));
	CHECK(pipeline_is_exhausted(f.pipeline, 0) == (second_limit <= TASKS));
	CHECK(operator_output_is_unwanted(f.operators[0]) == (second_limit <= TASKS));
	finish(&f);
}

static void rows_fan_out(void)
{
	fan_out(TASKS + 1);
	fan_out(9);
}

static void an_input_fans_out(void)
{
	Fixture f;
	begin(&f, 1, 0);
	add_edge(&f, &f.inputs[0].outputs, 0, PORT_LEFT);
	add_edge(&f, &f.inputs[0].outputs, 1, PORT_LEFT);
	start(&f);
	scan(&f);
	CHECK(has_first_rows(&f.outputs[0], TASKS) && has_first_rows(&f.outputs[1], TASKS));
	finish(&f);
}

/* It holds rows for as long as its node's delay. */
static bool hold_back(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)pool, (void)error;
	progress->watermark -= op->node->delay;
	return true;
}

/* Nodes 0 and 1 hold back the left and the right of node 2, which feeds node 3. */
static void start_two_sides(Fixture *f)
{
	static const OperatorMethods methods = {.advance = hold_back};
	begin(f, 2, 4);
	for (Port port = 0; port < PORTS; port++) {
		add_edge(f, &f->inputs[port].outputs, port, PORT_LEFT);
		add_edge(f, &f->nodes[port].outputs, 2, port);
	}
	add_edge(f, &f->nodes[2].outputs, 3, PORT_LEFT);
	add_edge(f, &f->nodes[3].outputs, 4, PORT_LEFT);
	start(f);
	f->operators[0]->methods = f->operators[1]->methods = &methods;
}

static void advance_to(Fixture *f, int64_t watermark, int64_t left_delay, int64_t right_delay)
{
	Error error;
	f->nodes[0].delay = left_delay;
	f->nodes[1].delay = right_delay;
	CHECK(pipeline_advance(f->pipeline, (Progress){.watermark = watermark}, &error));
}

static void least_edge_gives_the_watermark(void)
{
	Fixture f;
	start_two_sides(&f);
	advance_to(&f, 100, 10, 30);
	CHECK(f.operators[0]->watermark == 100 && f.operators[1]->watermark == 100);
	CHECK(f.operators[2]->inputs[PORT_LEFT]->watermark == 90);
	CHECK(f.operators[2]->inputs[PORT_RIGHT]->watermark == 70);
	CHECK(f.operators[2]->watermark == 70 && f.operators[3]->watermark == 70);
	advance_to(&f, 200, 50, 30);
	CHECK(f.operators[3]->watermark == 150);
	advance_to(&f, 200, 90, 30);
	CHECK(f.operators[3]->watermark == 150); /* it never goes back */

	f.inputs[1].is_table = true;
	advance_to(&f, 300, 10, 30);
	CHECK(f.operators[3]->watermark == 290);

	f.nodes[2].delay = UNSET;
	advance_to(&f, 400, 10, 30);
	CHECK(f.outputs[0].op.inputs[PORT_LEFT]->watermark == TIME_MIN);
	finish(&f);
}

typedef enum FailurePoint {
	BEFORE_LOCK,
	HOLDING_LOCK,
	AFTER_LOCK,
	BETWEEN_BATCHES, /* it has sent a continued batch, so it holds the locks downstream */
	FAILURE_POINTS,
} FailurePoint;

static struct {
	FailurePoint point;
	uint32_t task;
	OrderedLock lock;
	_Atomic bool next_has_started;
} fault;

static bool fails_at(FailurePoint point, Task *task)
{
	uint32_t index = task->ticket.index;
	/* A later task fails too, and sooner, but the failure that counts is the first in order. */
	if (index == fault.task + 2)
		return !fail(&task->failure, "a later failure");
	if (index != fault.task || point != fault.point)
		return false;
	while (index + 1 < TASKS && !fault.next_has_started)
		sched_yield();
	return !fail(&task->failure, "no room");
}

static bool push_with_fault(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	if (task->ticket.index == fault.task + 1)
		fault.next_has_started = true;
	if (fails_at(BEFORE_LOCK, task))
		return false;
	task_acquire(task, &fault.lock);
	if (fails_at(HOLDING_LOCK, task))
		return false;
	operator_release(&fault.lock, task, batch);
	if (fails_at(AFTER_LOCK, task))
		return false;
	RecordBatch *empty = record_batch_create(&task->arena, 1, 0);
	empty->continued = true;
	return operator_send(op, task, empty) && !fails_at(BETWEEN_BATCHES, task) &&
	       operator_send(op, task, batch);
}

/* A chain of three nodes, of which the second fails and the third has a lock. */
static void start_faulty(Fixture *f, FailurePoint point, uint32_t task)
{
	static const OperatorMethods methods = {.push = push_with_fault};
	memset(&fault, 0, sizeof fault);
	fault.point = point;
	fault.task = task;
	begin(f, 1, 3);
	set_limit(&f->nodes[2], TASKS);
	add_edge(f, &f->inputs[0].outputs, 0, PORT_LEFT);
	for (size_t i = 0; i < 3; i++)
		add_edge(f, &f->nodes[i].outputs, i + 1, PORT_LEFT);
	start(f);
	f->operators[1]->methods = &methods;
}

static void failing_push_stops_the_round(void)
{
	const uint32_t tasks[] = {0, 1, TASKS / 2, TASKS - 1};
	for (FailurePoint point = 0; point < FAILURE_POINTS; point++) {
		for (size_t i = 0; i < COUNT_OF(tasks); i++) {
			Fixture f;
			Error error;
			start_faulty(&f, point, tasks[i]);
			scan(&f);
			CHECK(!worker_pool_check(&f.pool, &error));
			CHECK_TEXT(text_of(error.message), "--second: no room");
			CHECK(has_first_rows(&f.outputs[0], tasks[i]));
			finish(&f);
		}
	}
}

static void send_row(void *op, Task *task, size_t index)
{
	operator_send(op, task, one_row(task, index));
}

static bool send_rows(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)progress, (void)error;
	worker_pool_run_round(pool, TASKS, true, send_row, op);
	return true;
}

static bool send_rows_and_fail(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	return send_rows(op, pool, progress, error) && fail(error, "cannot close");
}

static void check_failed_advance(const OperatorMethods *first, uint32_t failing_task,
                                 const char *message)
{
	Fixture f;
	Error error;
	start_faulty(&f, HOLDING_LOCK, failing_task);
	f.operators[0]->methods = first;
	CHECK(!pipeline_advance(f.pipeline, (Progress){.watermark = 100}, &error));
	CHECK_TEXT(text_of(error.message), message);
	CHECK(has_first_rows(&f.outputs[0], failing_task));
	CHECK(f.operators[1]->watermark == TIME_MIN);
	finish(&f);
}

static void failing_advance_stops_the_pipeline(void)
{
	const OperatorMethods sends = {.advance = send_rows}, fails = {.advance = send_rows_and_fail};
	check_failed_advance(&fails, TASKS, "--first: cannot close");
	check_failed_advance(&sends, 7, "--second: no room");
	check_failed_advance(&fails, 7, "--second: no room");
}

int main(void)
{
	alarm(120); /* a worker that is left waiting must fail the test, not hang it */
	const Test tests[] = {
		{"rows fan out to two outputs, until both limits are full", rows_fan_out},
		{"an input fans out, and each output has slots of its own", an_input_fans_out},
		{"a node goes by the least watermark of its edges", least_edge_gives_the_watermark},
		{"a failing push names its stage and strands no worker", failing_push_stops_the_round},
		{"a failure while advancing names its stage", failing_advance_stops_the_pipeline},
	};
	return run_tests(tests, COUNT_OF(tests));
}
