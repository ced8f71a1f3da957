/*
 * From a batch to the states. All that can be done without a state, such as reading numbers and
 * spelling keys, is done first, where threads do not wait on each other.
 */
#include "base/clock.h"
#include "expr/aggregate_function.h"

enum {
	FILTERED_AT_ONCE = 256
};

struct AggregateInput {
	Arguments *arguments; /* by aggregate */
};

/* The rows of a batch that one aggregate takes. */
typedef struct Feed {
	const Expr *call;
	Evaluator *evaluator;
	const Batch *batch;
	Selection selection;
} Feed;

static Value *new_column(const Feed *feed)
{
	return ARENA_ARRAY(feed->evaluator->arena, Value, feed->batch->count);
}

static const Value *values_of(const Feed *feed, size_t index)
{
	return expr_evaluate(feed->call->args[index], feed->evaluator, feed->batch, feed->selection);
}

static const Value *numbers_of(const Feed *feed, size_t index)
{
	return expr_evaluate_numbers(feed->call->args[index], feed->evaluator, feed->batch,
	                             feed->selection);
}

static const Value *integers_of(const Feed *feed)
{
	const Value *numbers = numbers_of(feed, 0);
	Value *integers = new_column(feed);
	for (size_t i = 0; i < feed->selection.count; i++) {
		size_t row = selected_row(feed->selection, i);
		integers[row] = numbers[row].type == VALUE_INTEGER ? numbers[row] : value_null();
		if (integers[row].type == numbers[row].type)
			continue;
		char text[NUMBER_TEXT_SIZE];
		Text spelling = text_between(text, number_format(text, numbers[row]));
		problem_add(feed->evaluator->problems, PROBLEM_VALUE, batch_origin(feed->batch, row),
		            "%s: %.*s is not a 64-bit integer", feed->call->name, TEXT_ARGS(spelling));
	}
	return integers;
}

/* A month counts as 30 days, as it does when intervals are compared. */
static const Value *amounts_of(const Feed *feed)
{
	if (feed->call->args[0]->type != TYPE_INTERVAL)
		return numbers_of(feed, 0);
	const Value *intervals = values_of(feed, 0);
	Value *amounts = new_column(feed);
	for (size_t i = 0; i < feed->selection.count; i++) {
		size_t row = selected_row(feed->selection, i);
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

static const Value *orders_of(const Feed *feed, const Value *values, Type type)
{
	if (type != TYPE_ANY)
		return values;
	Value *orders = new_column(feed);
	for (size_t i = 0; i < feed->selection.count; i++) {
		size_t row = selected_row(feed->selection, i);
		orders[row] = ready_to_compare(values[row]);
	}
	return orders;
}

/* The first argument, or with several, a text that holds the spelling of each. */
static const Value *tuples_of(const Feed *feed)
{
	size_t count = feed->call->arg_count;
	if (count <= 1)
		return count ? values_of(feed, 0) : NULL;
	Arena *arena = feed->evaluator->arena;
	const Value **columns = ARENA_ARRAY(arena, const Value *, count);
	for (size_t a = 0; a < count; a++)
		columns[a] = values_of(feed, a);
	Value *tuples = new_column(feed);
	Buffer tuple = {0};
	for (size_t i = 0; i < feed->selection.count; i++, tuple.size = 0) {
		size_t row = selected_row(feed->selection, i), a = 0;
		for (; a < count && !value_is_null(columns[a][row]); a++) {
			size_t start = tuple.size;
			value_spell(&tuple, columns[a][row], NULL);
			buffer_add(&tuple, (Text){(const char *)&(uint32_t){tuple.size - start}, 4});
		}
		tuples[row] =
			a == count ? value_string(arena_copy(arena, buffer_text(&tuple))) : value_null();
	}
	buffer_free(&tuple);
	return tuples;
}

/* What has been read as a number is told apart by its value, so that 1.5 is 1.50. */
static const Value *keys_of(const Feed *feed, const Value *values, bool by_value)
{
	Value *keys = new_column(feed);
	Buffer key = {0};
	for (size_t i = 0; i < feed->selection.count; i++, key.size = 0) {
		size_t row = selected_row(feed->selection, i);
		Value value = keys[row] = values[row];
		if (value_is_null(value) || (value_has_bytes(value) && value.type != VALUE_JSON))
			continue;
		if (by_value)
			value_spell_sortable(&key, value);
		else
			value_spell(&key, value, NULL);
		keys[row] = value_string(arena_copy(feed->evaluator->arena, buffer_text(&key)));
	}
	buffer_free(&key);
	return keys;
}

static Arguments evaluate_arguments(const Feed *feed, Takes takes)
{
	Arguments args = {0};
	switch (takes) {
	case TAKES_ROWS:
		return (Arguments){.first = tuples_of(feed)};
	case TAKES_INTEGER:
		return (Arguments){.first = integers_of(feed)};
	case TAKES_NUMBER:
		return (Arguments){.first = numbers_of(feed, 0)};
	case TAKES_AMOUNT:
		return (Arguments){.first = amounts_of(feed)};
	case TAKES_TWO_NUMBERS:
		args.first = numbers_of(feed, 0);
		args.second = numbers_of(feed, 1);
		return args;
	case TAKES_ORDERED: {
		size_t last = feed->call->arg_count - 1;
		args.first = values_of(feed, 0);
		args.second = orders_of(feed, last ? values_of(feed, last) : args.first,
		                        feed->call->args[last]->type);
		return args;
	}
	default:
		return (Arguments){.first = values_of(feed, 0)};
	}
}

static const bool *mark_selected(const Feed *feed)
{
	bool *marks = arena_zeroed(feed->evaluator->arena, feed->batch->count * sizeof *marks);
	for (size_t i = 0; i < feed->selection.count; i++)
		marks[selected_row(feed->selection, i)] = true;
	return marks;
}

static Arguments evaluate_aggregate(const Aggregate *aggregate, Evaluator *evaluator,
                                    const Batch *batch)
{
	const Expr *call = aggregate->call;
	Feed feed = {call, evaluator, batch, select_all(batch)};
	if (call->filter)
		feed.selection = expr_select(call->filter, evaluator, batch, feed.selection);
	Takes takes = aggregate->function->takes;
	Arguments args = evaluate_arguments(&feed, takes);
	if (args.first && (takes == TAKES_KEYED_VALUE || aggregate->methods == &distinct_methods))
		args.keys = keys_of(&feed, args.first, takes == TAKES_NUMBER || takes == TAKES_AMOUNT);
	if (call->filter)
		args.passes = mark_selected(&feed);
	return args;
}

const AggregateInput *aggregates_evaluate(const AggregateSet *set, Evaluator *evaluator,
                                          const Batch *batch)
{
	AggregateInput *input = ARENA_NEW(evaluator->arena, AggregateInput);
	input->arguments = ARENA_ARRAY(evaluator->arena, Arguments, set->count);
	for (size_t i = 0; i < set->count; i++)
		input->arguments[i] = evaluate_aggregate(&set->items[i], evaluator, batch);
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

void aggregates_update(const AggregateSet *set, const AggregateInput *input, char *const *states,
                       const uint32_t *rows, size_t count)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		Updates updates = {input->arguments[i], states, aggregate->offset, rows, count};
		(updates.args.passes ? update_filtered : aggregate->methods->update)(aggregate, updates);
	}
}
