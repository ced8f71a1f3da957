/* The scan interface, through a scan that is not text: it makes rows of numbers in memory. */
#include "check.h"
#include "cli/command.h"
#include "cli/words.h"
#include "runtime/input/driver.h"
#include "runtime/watermark.h"

enum {
	THREADS = 4,
	MOST_WORKERS = 2 * THREADS,
	ROWS = 5000,
	CHUNK_ROWS = 64,
	NO_ROW = -1,
};

#define START (1700000000 * SECOND)

/* Row i has the fields n = i and ts = START plus i seconds. */
typedef struct MemoryScan {
	Input *input;
	int64_t next;
	struct {
		int64_t first, count;
	} chunks[MOST_WORKERS];
	int64_t last_yearless;
} MemoryScan;

static int64_t row_with_bad_time, first_unreadable_row;

static void *create(Input *input, const Plan *outline, Error *error)
{
	(void)outline, (void)error;
	MemoryScan *self = allocate_zeroed(1, sizeof *self);
	self->input = input;
	return self;
}

static bool open_rows(void *scan, const json_t *positions, Error *error)
{
	(void)error;
	((MemoryScan *)scan)->next = json_integer_value(json_object_get(positions, "memory"));
	return true;
}

static void save(void *scan, json_t *positions)
{
	json_object_set_new(positions, "memory", json_integer(((MemoryScan *)scan)->next));
}

static bool poll_rows(void *scan, PollReason reason, Error *error)
{
	(void)error;
	Input *input = ((MemoryScan *)scan)->input;
	if (reason == POLL_FOR_FIELDS) {
		input_add_field(input, "n", false);
		input_add_field(input, "ts", false);
		input->fields.known = true;
	}
	return true;
}

static ScanState state(const void *scan)
{
	return (ScanState){.status = ((const MemoryScan *)scan)->next < ROWS ? INPUT_CUT : INPUT_ENDED};
}

static ScanTake take(void *scan, unsigned worker, bool is_first, uint64_t *size, Error *error)
{
	(void)is_first;
	MemoryScan *self = scan;
	if (self->next == first_unreadable_row) {
		error_set(error, STATUS_FAILED, "the memory is damaged");
		return SCAN_FAILED;
	}
	uint64_t left = LESSER(ROWS - self->next, CHUNK_ROWS), limit = self->input->limits.rows;
	int64_t count = (int64_t)LESSER(left, limit);
	self->chunks[worker].first = self->next;
	self->chunks[worker].count = count;
	self->next += count;
	self->input->limits.rows -= count;
	*size = count * sizeof(int64_t);
	return count ? SCAN_TOOK_CHUNK : SCAN_TOOK_NOTHING;
}

static Value field_of_row(const char *field, int64_t row)
{
	if (strcmp(field, "n") == 0)
		return value_integer(row);
	return row == row_with_bad_time ? value_string(text_of("never"))
	                                : value_time(START + row * SECOND);
}

static ScanBatch read_rows(void *scan, Task *task)
{
	MemoryScan *self = scan;
	const InputPlan *plan = self->input->plan;
	int64_t first = self->chunks[task->worker].first, count = self->chunks[task->worker].count;
	RecordBatch *batch =
		record_batch_create(&task->arena, self->input->context->plan->slot_count, count);
	Origin *origins = ARENA_ARRAY(&task->arena, Origin, count);
	for (int64_t i = 0; i < count; i++)
		origins[i] = (Origin){.raw = "", .line = (uint32_t)i};
	batch->origins = origins;
	for (const InputField *field = plan->fields; field < plan->fields + plan->field_count;
	     field++) {
		Value *column = record_batch_add_column(batch, &task->arena, field->slot);
		for (int64_t i = 0; i < count; i++)
			column[i] = field_of_row(field->name, first + i);
	}
	return (ScanBatch){.batch = batch, .last_yearless = &self->last_yearless};
}

static RowLocation locate(const void *scan, const Task *task, const Origin *origin)
{
	int64_t first = ((const MemoryScan *)scan)->chunks[task->worker].first;
	return (RowLocation){.name = "memory", .line = first + origin->line};
}

static void do_nothing(void *scan)
{
	(void)scan;
}

static bool take_pending(void *scan)
{
	(void)scan;
	return false;
}

static void release(void *scan, unsigned worker)
{
	((MemoryScan *)scan)->chunks[worker].count = 0;
}

/* It leaves out the methods that these tests do not reach. */
static const ScanMethods memory_scan_methods = {
	.create = create,
	.destroy = free,
	.open = open_rows,
	.close = do_nothing,
	.attach = do_nothing,
	.poll = poll_rows,
	.state = state,
	.save = save,
	.take_pending = take_pending,
	.take = take,
	.read = read_rows,
	.locate = locate,
	.release = release,
};

/* A query over that scan, whose output notes each row's n. */
typedef struct Rig {
	Arena arena;
	Command command;
	Log log;
	Plan *outline, *plan;
	WorkerPool pool;
	InputSet *inputs;
	Input *input;
	Pipeline *pipeline;
	Operator output;
	OrderedLock output_order;
	int64_t rows[ROWS];
	size_t row_count, error_count;
	RowLocation error_location;
	Error error;
} Rig;

static Rig rig;

static bool note_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	const Value *column = batch->columns[op->plan->outputs->columns[0].slot];
	task_acquire(task, &rig.output_order);
	for (size_t i = 0; i < batch->count; i++)
		rig.rows[rig.row_count++] = column[i].integer;
	operator_release(&rig.output_order, task, batch);
	return true;
}

static void note_errors(void *context, Task *task)
{
	(void)context;
	for (size_t i = 0; i < task->errors.count; i++, rig.error_count++)
		rig.error_location = task_locate(task, &task->errors.items[i].origin);
}

static void start(const char *flags, const json_t *positions)
{
	static const OperatorMethods output_methods = {.push = note_rows};
	memset(&rig, 0, sizeof rig);
	row_with_bad_time = first_unreadable_row = NO_ROW;
	Strings words = {0};
	CHECK(words_split("flags", text_of(flags), &rig.arena, &words, &rig.error));
	CHECK(command_parse(&rig.command, words.items, words.count, &rig.error));
	const Query *query = &rig.command.query;
	CHECK((rig.outline = plan_create(query, NULL, &rig.error)));
	worker_pool_init(&rig.pool, THREADS, note_errors, NULL);
	rig.inputs = inputs_create(query, rig.outline, &rig.log, &rig.pool);
	rig.input = &rig.inputs->items[0];
	rig.input->times = (InputTimes){.latest = TIME_MIN, .watermark = TIME_MIN};
	CHECK(input_open(rig.input, &memory_scan_methods, rig.outline, &rig.error));
	CHECK(inputs_open_sources(rig.input, positions, &rig.error));
	const Fields *fields = inputs_detect_fields(rig.inputs, &rig.error);
	CHECK(fields && (rig.plan = plan_create(query, fields, &rig.error)));
	rig.output = (Operator){.methods = &output_methods, .plan = rig.plan};
	rig.pipeline =
		pipeline_create(rig.plan, (OperatorList){&(Operator *){&rig.output}, 1}, &rig.pool, NULL);
	inputs_attach(rig.inputs, rig.plan, rig.pipeline);
	for (unsigned worker = 0; worker < rig.pool.size; worker++)
		rig.pool.tasks[worker].evaluator.environment = rig.plan->environment;
}

static void finish(void)
{
	pipeline_destroy(rig.pipeline);
	inputs_destroy(rig.inputs);
	worker_pool_free(&rig.pool);
	plan_destroy(rig.plan);
	plan_destroy(rig.outline);
	command_free(&rig.command);
	arena_free(&rig.arena);
}

static bool read_micro_batch(uint64_t row_limit)
{
	rig.input->limits = (BatchLimits){row_limit, UINT64_MAX, UINT64_MAX, TIME_MAX, 0, false};
	return inputs_begin_batch(rig.inputs, START, &rig.error) &&
	       input_poll(rig.input, POLL_FOR_BATCH, &rig.error) &&
	       driver_run(rig.input->driver, &rig.error);
}

static void check_rows(int64_t first, int64_t end, int64_t step)
{
	CHECK((int64_t)rig.row_count == (end - first) / step);
	for (size_t i = 0; i < rig.row_count; i++)
		CHECK(rig.rows[i] == first + (int64_t)i * step);
}

static void test_order(void)
{
	start("--where 'n % 2 = 0' --select n", NULL);
	CHECK(read_micro_batch(UINT64_MAX));
	check_rows(0, ROWS, 2);
	CHECK(inputs_status(rig.inputs) == INPUT_ENDED && rig.input->rows == ROWS);
	CHECK(rig.inputs->context.bytes_read == ROWS * sizeof(int64_t));
	finish();
}

static void test_resuming(void)
{
	start("--select n", NULL);
	CHECK(read_micro_batch(100) && read_micro_batch(50));
	check_rows(0, 150, 1);
	CHECK(inputs_have_more(rig.inputs));
	json_t *positions = json_object();
	input_save_positions(rig.input, positions);
	finish();

	start("--select n", positions);
	CHECK(read_micro_batch(UINT64_MAX));
	check_rows(150, ROWS, 1);
	json_decref(positions);
	finish();
}

static void test_event_time(void)
{
	start("--time ts --watermark 10s --dedup n --select n", NULL);
	row_with_bad_time = 777;
	WatermarkTracker *watermark = watermark_create(rig.inputs, UNSET, TIME_MIN);
	CHECK(read_micro_batch(UINT64_MAX));
	watermark_advance(watermark);
	CHECK(watermark_current(watermark) == START + (ROWS - 1 - 10) * SECOND);
	CHECK(rig.error_count == 1 && rig.error_location.line == 777);
	CHECK_TEXT(text_of(rig.error_location.name), "memory");
	watermark_destroy(watermark);
	finish();
}

static void test_failure(void)
{
	start("--select n", NULL);
	first_unreadable_row = 20 * (int64_t)CHUNK_ROWS;
	CHECK(!read_micro_batch(UINT64_MAX));
	CHECK_TEXT(text_of(rig.error.message), "the memory is damaged");
	check_rows(0, first_unreadable_row, 1);
	finish();
}

int main(void)
{
	static const Test tests[] = {
		{"a scan's rows are filtered, and keep their order on several workers", test_order},
		{"a row limit cuts a scan, and a later run resumes from its positions", test_resuming},
		{"a scan's times move the watermark, and a bad one is located", test_event_time},
		{"a scan's failure comes after the rows that it gave", test_failure},
	};
	return run_tests(tests, COUNT_OF(tests));
}
