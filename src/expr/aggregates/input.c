/*
 * Evaluates the aggregates' arguments for a batch, and feeds them to the states. Whatever needs no
 * state, such as parsing numbers and making keys, is done first, before any lock is taken.
 */
#include "expr/aggregates/input.h"
#include "expr/aggregates/distinct.h"
#include "expr/call.h"
#include "expr/functions/text_order.h"
#include "types/digits.h"
#include "types/json/json.h"
#include "util/clock.h"

enum {
	FILTERED_AT_ONCE = 256
};

/* Low enough that the frequencies of a group add up in 64 bits. */
static const int64_t largest_frequency = 1000000000000;

/* The rows of a batch that one aggregate takes. */
typedef struct InputRows {
	const Expr *call;
	Evaluator *evaluator;
	const RecordBatch *batch;
	Selection selection;
} InputRows;

static Value *new_column(const InputRows *input_rows)
{
	return ARENA_ARRAY(input_rows->evaluator->arena, Value, input_rows->batch->count);
}

static const Value *values_of(const InputRows *input_rows, size_t index)
{
	return expr_evaluate(input_rows->call->args[index], input_rows->evaluator, input_rows->batch,
	                     input_rows->selection);
}

static const Value *numbers_of(const InputRows *input_rows, size_t index)
{
	return expr_evaluate_numbers(input_rows->call->args[index], input_rows->evaluator,
	                             input_rows->batch, input_rows->selection);
}

static const Value *integers_of(const InputRows *input_rows)
{
	const Value *numbers = numbers_of(input_rows, 0);
	Value *integers = new_column(input_rows);
	for (size_t i = 0; i < input_rows->selection.count; i++) {
		size_t row = selected_row(input_rows->selection, i);
		integers[row] = numbers[row].type == VALUE_INTEGER ? numbers[row] : value_null();
		if (integers[row].type == numbers[row].type)
			continue;
		char text[NUMBER_TEXT_SIZE];
		Text spelling = text_between(text, number_format(text, numbers[row]));
		row_error_add(input_rows->evaluator->errors, ROW_ERROR_VALUE,
		              record_batch_origin(input_rows->batch, row),
		              "%s: %.*s is not a 64-bit integer", input_rows->call->name,
		              TEXT_ARGS(spelling));
	}
	return integers;
}

static const Value *frequencies_of(const InputRows *input_rows, size_t index)
{
	const Value *numbers = numbers_of(input_rows, index);
	Value *frequencies = new_column(input_rows);
	Call call = call_start(input_rows->call, input_rows->evaluator, input_rows->batch);
	for (size_t i = 0; i < input_rows->selection.count; i++) {
		size_t row = call.row = selected_row(input_rows->selection, i);
		Value number = frequencies[row] = numbers[row];
		if (!value_is_null(number) && (number.type != VALUE_INTEGER || number.integer < 0 ||
		                               number.integer > largest_frequency))
			frequencies[row] = call_reject(&call, input_rows->call->args[index], number,
			                               "is not a frequency: a whole number from 0 to 10^12");
	}
	return frequencies;
}

/* A number becomes undeclared text, which still sorts by its value. */
static const Value *texts_of(const InputRows *input_rows)
{
	const Value *values = values_of(input_rows, 0);
	Value *texts = new_column(input_rows);
	Call call = call_start(input_rows->call, input_rows->evaluator, input_rows->batch);
	for (size_t i = 0; i < input_rows->selection.count; i++) {
		size_t row = selected_row(input_rows->selection, i);
		Value value = texts[row] = values[row];
		if (!value_is_null(value) && !value_has_bytes(value))
			texts[row] = value_of_bytes(value_is_number(value) ? VALUE_TEXT : VALUE_STRING,
			                            call_to_text(&call, value));
	}
	return texts;
}

static const Value *sort_keys_of(const InputRows *input_rows)
{
	const Expr *call = input_rows->call;
	if (call->arg_count <= FIRST_SORT_KEY)
		return NULL;
	size_t count = (call->arg_count - FIRST_SORT_KEY) / 2;
	Value *keys =
		ARENA_ARRAY(input_rows->evaluator->arena, Value, count * input_rows->batch->count);
	Value *arrays = new_column(input_rows);
	for (size_t k = 0; k < count; k++) {
		size_t index = FIRST_SORT_KEY + 2 * k;
		const Value *values = values_of(input_rows, index);
		text_order_check(call->args[index], values, input_rows->selection, input_rows->evaluator,
		                 input_rows->batch);
		for (size_t i = 0; i < input_rows->selection.count; i++) {
			size_t row = selected_row(input_rows->selection, i);
			keys[row * count + k] = values[row];
			arrays[row] = value_of_items(VALUE_ARRAY, &keys[row * count], count);
		}
	}
	return arrays;
}

/* A month counts as 30 days, as it does when intervals are compared. */
static const Value *amounts_of(const InputRows *input_rows)
{
	if (input_rows->call->args[0]->type != TYPE_INTERVAL)
		return numbers_of(input_rows, 0);
	const Value *intervals = values_of(input_rows, 0);
	Value *amounts = new_column(input_rows);
	for (size_t i = 0; i < input_rows->selection.count; i++) {
		size_t row = selected_row(input_rows->selection, i);
		Value interval = intervals[row];
		amounts[row] = value_null();
		if (interval.type == VALUE_INTERVAL)
			amounts[row] = number_add(
				value_integer(interval.integer),
				number_multiply(value_integer(interval.months), value_integer(30 * DAY)));
	}
	return amounts;
}

/* Undeclared text becomes a number, a string or null, so that it is parsed once. */
static Value ready_to_compare(Value value)
{
	Text text = value_bytes(value);
	if (value.type == VALUE_STRING)
		return text.size && text_means_absent(text) ? value_null() : value;
	if (value.type != VALUE_TEXT && value.type != VALUE_NUMERAL)
		return value;
	Value number;
	return number_parse(text, &number) == READ_BAD ? value_string(text) : number;
}

static const Value *orders_of(const InputRows *input_rows, const Value *values,
                              const Expr *argument)
{
	if (argument->type != TYPE_ANY)
		return values;
	Value *orders = new_column(input_rows);
	bool has_text = false;
	for (size_t i = 0; i < input_rows->selection.count; i++) {
		size_t row = selected_row(input_rows->selection, i);
		orders[row] = ready_to_compare(values[row]);
		has_text |= orders[row].type == VALUE_STRING;
	}
	if (has_text)
		text_order_check(argument, orders, input_rows->selection, input_rows->evaluator,
		                 input_rows->batch);
	return orders;
}

/*
 * Whether an argument's text must be made canonical to serve as a key. Doubles and the results of
 * casts already have one text for each value. They must keep it, because checkpoints hold hashes of
 * it.
 */
static bool needs_canonical(const Expr *argument)
{
	bool is_cast = expr_is_call(argument, "cast");
	return expr_matches_by_value(argument) && argument->type != TYPE_DOUBLE && !is_cast;
}

/* The bytes that tell a value from others, as they would for a group's key. */
static Text key_of(const InputRows *input_rows, Value value, bool canonical, Buffer *scratch)
{
	Arena *arena = input_rows->evaluator->arena;
	Text spelling = value_bytes(value);
	if (value.type == VALUE_DOUBLE)
		value.real += 0.0; /* which makes -0.0 into 0.0 */
	if (value.type == VALUE_INTERVAL)
		value = value_without_months(value);
	if (!value_has_bytes(value) || value.type == VALUE_JSON) {
		scratch->size = 0;
		value_to_text(scratch, value, NULL);
		spelling = arena_copy(arena, buffer_text(scratch));
	}
	return canonical ? value_canonical(value.type, spelling, arena) : spelling;
}

static void tuple_add(Buffer *tuple, Text key)
{
	uint32_t size = (uint32_t)key.size;
	buffer_add(tuple, key);
	buffer_add(tuple, (Text){(const char *)&size, sizeof size});
}

/*
 * With one argument, its values. With several, a text for each row that holds every argument's key
 * followed by the key's size; or null if any argument is null.
 */
static const Value *tuples_of(const InputRows *input_rows)
{
	size_t count = input_rows->call->arg_count;
	if (count <= 1)
		return count ? values_of(input_rows, 0) : NULL;
	Arena *arena = input_rows->evaluator->arena;
	const Value **columns = ARENA_ARRAY(arena, const Value *, count);
	bool *canonical = ARENA_ARRAY(arena, bool, count);
	for (size_t a = 0; a < count; a++) {
		columns[a] = values_of(input_rows, a);
		canonical[a] = needs_canonical(input_rows->call->args[a]);
	}
	Value *tuples = new_column(input_rows);
	Buffer tuple = {0}, scratch = {0};
	for (size_t i = 0; i < input_rows->selection.count; i++, tuple.size = 0) {
		size_t row = selected_row(input_rows->selection, i), a = 0;
		for (; a < count && !value_is_null(columns[a][row]); a++)
			tuple_add(&tuple, key_of(input_rows, columns[a][row], canonical[a], &scratch));
		tuples[row] =
			a == count ? value_string(arena_copy(arena, buffer_text(&tuple))) : value_null();
	}
	buffer_free(&tuple);
	buffer_free(&scratch);
	return tuples;
}

static bool reads_numbers(Takes takes)
{
	return takes == TAKES_NUMBER || takes == TAKES_AMOUNT;
}

/* A key for each row. Values that were read as numbers match by value, so that 1.5 is 1.50. */
static const Value *keys_of(const InputRows *input_rows, const Value *values, bool are_numbers)
{
	bool canonical = needs_canonical(input_rows->call->args[0]);
	Value *keys = new_column(input_rows);
	char *digits = NULL;
	Buffer key = {0};
	for (size_t i = 0; i < input_rows->selection.count; i++, key.size = 0) {
		size_t row = selected_row(input_rows->selection, i);
		Value value = keys[row] = values[row];
		if (value_is_null(value) ||
		    (value_has_bytes(value) && value.type != VALUE_JSON && !canonical))
			continue;
		if (value.type == VALUE_INTEGER && !are_numbers) {
			if (!digits)
				digits = arena_allocate(input_rows->evaluator->arena,
				                        input_rows->selection.count * NUMBER_TEXT_SIZE);
			keys[row] = value_string(text_between(digits, put_integer(digits, value.integer)));
			digits += keys[row].size;
			continue;
		}
		if (are_numbers)
			value_to_sortable(&key, value);
		keys[row] =
			value_string(are_numbers ? arena_copy(input_rows->evaluator->arena, buffer_text(&key))
		                             : key_of(input_rows, value, canonical, &key));
	}
	buffer_free(&key);
	return keys;
}

static const uint64_t *hashes_of(const InputRows *input_rows, const Value *keys, uint64_t seed)
{
	uint64_t *hashes =
		ARENA_ARRAY(input_rows->evaluator->arena, uint64_t, input_rows->batch->count);
	Selection selection = input_rows->selection;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = selected_row(selection, i);
		hashes[row] = value_is_null(keys[row]) ? 0 : bag_hash(value_bytes(keys[row]), seed);
	}
	return hashes;
}

/*
 * A saved key has no type. It is taken from the value saved with the key, or else guessed from the
 * key's text.
 */
static Text migrate_key(const Expr *argument, Text key, Value kept, Arena *arena)
{
	if (!needs_canonical(argument))
		return key;
	if (!value_is_null(kept))
		return kept.type < VALUE_JSON || json_is_nest(key) ? value_canonical(kept.type, key, arena)
		                                                   : key;
	size_t size;
	if (json_scan(key, &size) != JSON_WHOLE || size != key.size)
		return key;
	bool is_nested = key.bytes[0] == '[' || key.bytes[0] == '{';
	bool is_numeral = key.bytes[0] == '-' || is_digit(key.bytes[0]);
	return is_nested || is_numeral
	           ? value_canonical(is_nested ? VALUE_JSON : VALUE_NUMERAL, key, arena)
	           : key;
}

bool aggregates_match_by_value(const AggregateSet *set)
{
	for (const Aggregate *each = set->items; each < set->items + set->count; each++) {
		bool has_keys = each->function->takes == TAKES_KEYED_VALUE || each->call->distinct;
		for (size_t a = 0; has_keys && a < each->call->arg_count; a++)
			if (needs_canonical(each->call->args[a]))
				return true;
	}
	return false;
}

Text aggregate_migrate_key(const Aggregate *aggregate, Text key, Value kept, Arena *arena)
{
	const Expr *call = aggregate->call;
	Takes takes = aggregate->function->takes;
	if (reads_numbers(takes))
		return key;
	if (takes != TAKES_ROWS || call->arg_count == 1)
		return migrate_key(call->args[0], key, kept, arena);
	Text *members = ARENA_ARRAY(arena, Text, call->arg_count);
	size_t rest = key.size;
	for (size_t a = call->arg_count; a-- > 0;) {
		uint32_t size;
		if (rest < sizeof size)
			return key;
		rest -= sizeof size;
		memcpy(&size, key.bytes + rest, sizeof size);
		if (rest < size)
			return key;
		rest -= size;
		members[a] = (Text){key.bytes + rest, size};
	}
	Buffer tuple = {0};
	for (size_t a = 0; a < call->arg_count; a++)
		tuple_add(&tuple, migrate_key(call->args[a], members[a], value_null(), arena));
	key = arena_copy(arena, buffer_text(&tuple));
	buffer_free(&tuple);
	return key;
}

static Arguments evaluate_arguments(const InputRows *input_rows, Takes takes)
{
	Arguments args = {0};
	switch (takes) {
	case TAKES_ROWS:
		return (Arguments){.first = tuples_of(input_rows)};
	case TAKES_INTEGER:
		return (Arguments){.first = integers_of(input_rows)};
	case TAKES_NUMBER:
		return (Arguments){.first = numbers_of(input_rows, 0)};
	case TAKES_AMOUNT:
		return (Arguments){.first = amounts_of(input_rows)};
	case TAKES_TWO_NUMBERS:
		args.first = numbers_of(input_rows, 0);
		args.second = numbers_of(input_rows, 1);
		return args;
	case TAKES_WEIGHTED:
		args.first = amounts_of(input_rows);
		args.second = frequencies_of(input_rows, 2);
		return args;
	case TAKES_SORTED_TEXT:
		args.first = texts_of(input_rows);
		args.second = sort_keys_of(input_rows);
		return args;
	case TAKES_ORDERED: {
		size_t last = input_rows->call->arg_count - 1;
		args.first = values_of(input_rows, 0);
		args.second = orders_of(input_rows, last ? values_of(input_rows, last) : args.first,
		                        input_rows->call->args[last]);
		return args;
	}
	default:
		return (Arguments){.first = values_of(input_rows, 0)};
	}
}

static const bool *flag_selected(const InputRows *input_rows)
{
	bool *selected =
		arena_zeroed(input_rows->evaluator->arena, input_rows->batch->count * sizeof *selected);
	for (size_t i = 0; i < input_rows->selection.count; i++)
		selected[selected_row(input_rows->selection, i)] = true;
	return selected;
}

/* What was found for an aggregate, which later ones may share. */
typedef struct Evaluated {
	Selection selection;
	bool has_reports; /* each aggregate reports its own bad values, so then nothing is shared */
} Evaluated;

static uint64_t count_reports(const RowErrors *errors)
{
	uint64_t count = 0;
	for (RowErrorKind kind = 0; kind < ROW_ERROR_KINDS; kind++)
		count += errors->totals[kind];
	return count;
}

/* `args` and `evaluated` are this aggregate's places in arrays. */
static void evaluate_aggregate(const Aggregate *aggregate, Evaluator *evaluator,
                               const RecordBatch *batch, Arguments *args, Evaluated *evaluated)
{
	const Expr *call = aggregate->call;
	InputRows input_rows = {call, evaluator, batch, select_all(batch)};
	uint64_t reports = count_reports(evaluator->errors);
	const bool *passes = NULL;
	if (aggregate->same_filter && !(evaluated - aggregate->same_filter)->has_reports) {
		input_rows.selection = (evaluated - aggregate->same_filter)->selection;
		passes = (args - aggregate->same_filter)->passes;
	} else if (call->filter) {
		input_rows.selection = expr_select(call->filter, evaluator, batch, input_rows.selection);
		passes = flag_selected(&input_rows);
	}
	Takes takes = aggregate->function->takes;
	if (aggregate->same_arguments && !(evaluated - aggregate->same_arguments)->has_reports) {
		*args = *(args - aggregate->same_arguments);
	} else {
		*args = evaluate_arguments(&input_rows, takes);
		if (args->first && (takes == TAKES_KEYED_VALUE || aggregate->methods->is_bag))
			args->keys = keys_of(&input_rows, args->first, reads_numbers(takes));
		if (args->keys && aggregate->methods->is_bag)
			args->hashes = hashes_of(&input_rows, args->keys, aggregate->seed);
	}
	args->passes = passes;
	*evaluated = (Evaluated){input_rows.selection, count_reports(evaluator->errors) != reports};
}

const AggregateInput *aggregates_evaluate(const AggregateSet *set, Evaluator *evaluator,
                                          const RecordBatch *batch)
{
	AggregateInput *input = ARENA_NEW(evaluator->arena, AggregateInput);
	input->arguments = ARENA_ARRAY(evaluator->arena, Arguments, set->count);
	Evaluated *evaluated = ARENA_ARRAY(evaluator->arena, Evaluated, set->count);
	for (size_t i = 0; i < set->count; i++)
		evaluate_aggregate(&set->items[i], evaluator, batch, &input->arguments[i], &evaluated[i]);
	return input;
}

static void update_filtered(const Aggregate *aggregate, Updates all)
{
	char *states[FILTERED_AT_ONCE];
	uint32_t rows[FILTERED_AT_ONCE];
	for (size_t i = 0; i < all.count;) {
		size_t count = 0;
		for (; i < all.count && count < FILTERED_AT_ONCE; i++) {
			states[count] = all.states[i];
			rows[count] = all.rows[i];
			count += all.args.passes[all.rows[i]];
		}
		aggregate->methods->update(aggregate, (Updates){all.args, states, all.offset, rows, count});
	}
}

void aggregate_update(const Aggregate *aggregate, Updates updates)
{
	(updates.args.passes ? update_filtered : aggregate->methods->update)(aggregate, updates);
}

void aggregates_update(const AggregateSet *set, const AggregateInput *input, char *const *states,
                       const uint32_t *rows, size_t count)
{
	for (size_t i = 0; i < set->count; i++)
		aggregate_update(&set->items[i],
		                 (Updates){input->arguments[i], states, set->items[i].offset, rows, count});
}

void aggregates_update_with_total(const AggregateSet *set, const AggregateInput *input,
                                  char *const states[2], uint32_t row)
{
	const uint32_t rows[] = {row, row};
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		const AggregateMethods *methods = aggregate->methods;
		Arguments args = input->arguments[i];
		if (!args.passes || args.passes[row])
			methods->update(aggregate, (Updates){args, states, aggregate->offset, rows,
			                                     methods->moving ? 1 : 2});
	}
}
