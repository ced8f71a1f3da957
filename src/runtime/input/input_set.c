#include "runtime/input/input_set.h"

#include "plan/reading_order.h"
#include "runtime/input/lookup_file.h"
#include "runtime/input/wait.h"
#include "runtime/interrupt.h"
#include "runtime/output/rules.h"

#define LONG_SILENCE (3 * SECOND)

static Strings list_own_paths(const Query *query, Arena *arena)
{
	Strings paths = {0};
	outputs_list_paths(query, arena, &paths);
	const char *others[] = {query->checkpoint, query->progress};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (others[i])
			*ARENA_PUSH(arena, paths.items, paths.count) = others[i];
	return paths;
}

/*
 * A join's right side goes first, so that pairs come in the order of the left. A union's goes last,
 * as its rows follow the left's. Returns the end of what it has listed.
 */
static size_t *list_reading_order(const LogicalNode *node, bool *is_listed, size_t *order)
{
	if (is_listed[node->index])
		return order;
	is_listed[node->index] = true;
	if (node->kind == LOGICAL_SCAN) {
		*order = node->scan.index;
		return order + 1;
	}
	if (node->kind == LOGICAL_JOIN)
		order = list_reading_order(node->inputs[PORT_RIGHT], is_listed, order);
	order = list_reading_order(node->inputs[PORT_LEFT], is_listed, order);
	return node->kind == LOGICAL_UNION
	           ? list_reading_order(node->inputs[PORT_RIGHT], is_listed, order)
	           : order;
}

InputSet *inputs_create(const Query *query, const Plan *outline, const Log *log, WorkerPool *pool)
{
	InputSet *inputs = allocate_zeroed(1, sizeof *inputs);
	inputs->context.query = query;
	inputs->context.log = log;
	inputs->context.pool = pool;
	inputs->context.own_paths = list_own_paths(query, &inputs->arena);
	inputs->count = outline->input_count;
	inputs->items = arena_zeroed(&inputs->arena, inputs->count * sizeof(Input));
	inputs->order = ARENA_ARRAY(&inputs->arena, size_t, inputs->count);
	bool *is_listed = arena_zeroed(&inputs->arena, query->logical.nodes.count * sizeof(bool));
	size_t *order = inputs->order;
	for (size_t i = 0; i < query->logical.sinks.count; i++)
		order = list_reading_order(query->logical.sinks.items[i], is_listed, order);
	for (size_t i = 0; i < inputs->count; i++) {
		Input *input = &inputs->items[i];
		input->context = &inputs->context;
		input->index = i;
		input->query = outline->inputs[i].query;
		input->is_table = outline->inputs[i].is_table;
		input->range = input_query_range(input->query);
	}
	return inputs;
}

void inputs_destroy(InputSet *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		input_close(&inputs->items[i]);
	arena_free(&inputs->arena);
	free(inputs);
}

bool inputs_open_sources(Input *input, const json_t *positions, Error *error)
{
	return input->is_table ? lookup_file_open(input, error)
	                       : input_open_splits(input, positions, error);
}

/* Lookup tables do not count. */
static bool any_has_fields(const InputSet *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (!inputs->items[i].is_table && inputs->items[i].fields.known)
			return true;
	return false;
}

static void warn_of_silence(const Input *silent)
{
	const char *prefix = silent->index == 0         ? "--"
	                     : silent->query->is_united ? "--union-"
	                                                : "--join-";
	log_warning(silent->context->log,
	            "%s has sent nothing, and no input is read until its fields are known; for CSV "
	            "with no header, %sheader NAMES gives them",
	            input_name(silent), prefix);
}

/*
 * Whether to plan the query without an input that has sent nothing. It is better to know every
 * input's fields first. But --idle asks not to wait, and if one program writes both pipes, it may
 * be blocked on the first until that is read.
 */
static bool starts_without(const InputSet *inputs, const Input *silent)
{
	bool both_are_pipes =
		inputs->items->has_sent_data && !inputs->context.query->follow && input_is_live(silent);
	return !silent->is_table && (inputs->context.query->idle != UNSET || both_are_pipes);
}

const Fields *inputs_detect_fields(InputSet *inputs, Error *error)
{
	int64_t idle = inputs->context.query->idle;
	int64_t warn_at = clock_steady() + (idle == UNSET ? LONG_SILENCE : idle);
	for (bool first = true;; first = false) {
		Input *silent = NULL;
		for (Input *input = inputs->items; input < inputs->items + inputs->count; input++) {
			if (!first && (input->fields.known || input->fields.silent ||
			               !input_state(input).may_show_fields))
				continue;
			if (!input_poll(input, POLL_FOR_FIELDS, error))
				return NULL;
			if (!input->fields.known && input_state(input).may_show_fields)
				silent = input;
		}
		if (!silent || interrupt_is_stopping())
			return inputs_fields(inputs);
		bool holds_back = any_has_fields(inputs);
		if (holds_back && clock_steady() >= warn_at) {
			if ((silent->fields.silent = starts_without(inputs, silent)))
				continue;
			warn_of_silence(silent);
			warn_at = TIME_MAX;
		}
		inputs_wait(inputs, WAIT_FOR_FIRST, holds_back ? warn_at : TIME_MAX, TIME_MAX);
	}
}

const Fields *inputs_fields(InputSet *inputs)
{
	Fields *fields = ARENA_ARRAY(&inputs->arena, Fields, inputs->count);
	for (size_t i = 0; i < inputs->count; i++)
		fields[i] = inputs->items[i].fields;
	return fields;
}

void inputs_attach(InputSet *inputs, const Plan *plan, Pipeline *pipeline)
{
	inputs->context.plan = plan;
	inputs->context.pipeline = pipeline;
	for (size_t i = 0; i < inputs->count; i++)
		input_attach(&inputs->items[i]);
}

void inputs_choose_order(InputSet *inputs)
{
	if (!plan_has_free_reading_order(inputs->context.plan))
		return;
	const Input *first = &inputs->items[inputs->order[0]], *last = &inputs->items[inputs->order[1]];
	if (!first->is_open || !last->is_open)
		return;
	uint64_t size = last->methods->bytes_expected(last->scan);
	if (size && size < first->methods->bytes_expected(first->scan) / 2) {
		inputs->order[0] = last->index;
		inputs->order[1] = first->index;
	}
}

static bool is_first_of_group(const Input *input)
{
	return input->is_table && input->plan->table_group == input->index;
}

bool inputs_begin_batch(InputSet *inputs, int64_t now, Error *error)
{
	inputs->context.now = now;
	for (size_t i = 0; i < inputs->count; i++) {
		inputs->items[i].rows = 0;
		if (is_first_of_group(&inputs->items[i]) &&
		    !lookup_files_refresh(inputs->items, inputs->count, i, error))
			return false;
	}
	return true;
}

InputStatus inputs_status(const InputSet *inputs)
{
	InputStatus status = INPUT_ENDED;
	for (size_t i = 0; i < inputs->count; i++)
		if (!inputs->items[i].is_table)
			status = LESSER(status, inputs->items[i].status);
	return status;
}

bool inputs_have_more(const InputSet *inputs)
{
	for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++)
		if (!input->is_table && (input->status == INPUT_CUT || input->status == INPUT_OPEN))
			return true;
	return false;
}

bool inputs_are_catching_up(const InputSet *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (inputs->items[i].is_catching_up)
			return true;
	return false;
}

bool inputs_have_moved(const InputSet *inputs)
{
	for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++)
		if (!input->is_table && input_state(input).has_moved)
			return true;
	return false;
}

bool inputs_verify(const InputSet *inputs, Error *error)
{
	for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++)
		if (!input->is_table && input->is_open && input->methods->verify &&
		    !input->methods->verify(input->scan, error))
			return false;
	return true;
}

uint64_t inputs_bytes_expected(const InputSet *inputs)
{
	uint64_t bytes = 0;
	for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++)
		if (!input->is_table && !input->follows && input->is_open)
			bytes += input->methods->bytes_expected(input->scan);
	return bytes;
}
