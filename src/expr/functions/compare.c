/* The comparison operators, `in`, and the functions that rest on them. */
#include "expr/functions/compare.h"

#include "expr/function.h"
#include "expr/functions/overloads.h"
#include "expr/functions/text_order.h"
#include "expr/interval.h"
#include "types/json/json.h"
#include "types/time/timestamp.h"

enum {
	UNEQUAL = ORDER_LESS | ORDER_GREATER,
	SHORTEST_SORTED_LIST = 8
};

/* Where two values came from, for reports. */
typedef struct Comparison {
	Call *call;
	size_t left, right; /* arguments */
	bool equality;      /* which is the greater does not matter */
	bool quiet;
} Comparison;

static Order order_integers(int64_t a, int64_t b)
{
	return (Order)(1 << ((a >= b) + (a > b)));
}

static bool is_nested(Value value)
{
	return value.type >= VALUE_JSON;
}

/* 7 and 7.0 are equal, but 7 and 007 are not, nor two long ids that round to one double. */
static Order compare_texts(Value a, Value b, bool equality)
{
	Text left = value_bytes(a), right = value_bytes(b);
	if (text_equal(left, right))
		return ORDER_EQUAL;
	bool has_numeral = a.type == VALUE_NUMERAL || b.type == VALUE_NUMERAL;
	if (!has_numeral && (a.type == VALUE_STRING || b.type == VALUE_STRING))
		return equality ? ORDER_LESS : order_of(text_compare(left, right));
	bool both_numerals = a.type == VALUE_NUMERAL && b.type == VALUE_NUMERAL;
	if (equality && !both_numerals &&
	    !(text_is_plain_decimal(left) && text_is_plain_decimal(right)))
		return ORDER_LESS;
	return order_of(
		value_compare(value_of_bytes(VALUE_TEXT, left), value_of_bytes(VALUE_TEXT, right)));
}

/* A quick test, which words and ISO times fail. */
static bool may_be_number(Value text)
{
	return text.size && text.bytes[0] <= '9' &&
	       (text.size < 8 || text.bytes[7] != '-' || text.bytes[4] != '-');
}

static Order order_texts(const Comparison *comparison, Value a, Value b)
{
	Value first, second;
	Order order;
	bool are_strings = (a.type == VALUE_STRING || b.type == VALUE_STRING) &&
	                   a.type != VALUE_NUMERAL && b.type != VALUE_NUMERAL;
	if (may_be_number(a) && may_be_number(b) && number_parse(value_bytes(a), &first) == READ_OK &&
	    number_parse(value_bytes(b), &second) == READ_OK) {
		Order by_value = order_of(number_compare(first, second));
		order = are_strings ? compare_texts(a, b, false) : by_value;
		if (order != by_value)
			text_order_warn_numbers(comparison->call, comparison->left, comparison->right);
		return order;
	}
	if (text_order_compare(comparison->call, comparison->left, comparison->right, value_bytes(a),
	                       value_bytes(b), &order))
		return order;
	return compare_texts(a, b, false);
}

static Order compare(const Comparison *comparison, Value a, Value b);

/* Item by item, with null before any other. Records go by position, as Spark's structs do. */
static Order compare_nested(const Comparison *comparison, Value a, Value b)
{
	a = json_open(a, comparison->call->arena);
	b = json_open(b, comparison->call->arena);
	if (a.type != b.type)
		return order_of(value_compare(a, b));
	size_t stride = a.type == VALUE_RECORD ? 2 : 1;
	for (size_t i = 0; i < LESSER(a.size, b.size); i++) {
		Value left = a.items[(i + 1) * stride - 1], right = b.items[(i + 1) * stride - 1];
		Order order = value_is_null(left) || value_is_null(right)
		                  ? order_integers(!value_is_null(left), !value_is_null(right))
		                  : compare(comparison, left, right);
		if (order != ORDER_EQUAL)
			return order;
	}
	return order_integers(a.size, b.size);
}

Parameter common_parameter(Value a, Value b)
{
	if (a.type == VALUE_TIME || b.type == VALUE_TIME)
		return AS_TIME;
	if (a.type == VALUE_DATE || b.type == VALUE_DATE)
		return a.type == VALUE_TEXT || b.type == VALUE_TEXT ? AS_TIME : AS_DATE;
	if (a.type == VALUE_INTERVAL || b.type == VALUE_INTERVAL)
		return AS_INTERVAL;
	if (value_is_number(a) || value_is_number(b))
		return AS_NUMBER;
	return a.type == VALUE_BOOLEAN || b.type == VALUE_BOOLEAN ? AS_BOOLEAN : AS_TEXT;
}

static bool read_side(const Comparison *comparison, size_t index, Parameter parameter, Value *value)
{
	if (comparison->quiet)
		call_convert(comparison->call, parameter, *value, value);
	else
		*value = call_read(comparison->call, index, parameter, *value);
	return !value_is_null(*value);
}

static Order compare(const Comparison *comparison, Value a, Value b)
{
	if (value_is_null(a) || value_is_null(b))
		return ORDER_UNKNOWN;
	if (is_nested(a) && is_nested(b))
		return compare_nested(comparison, a, b);
	if (value_has_bytes(a) && value_has_bytes(b) && !is_nested(a) && !is_nested(b))
		return comparison->equality ? compare_texts(a, b, true) : order_texts(comparison, a, b);
	Parameter parameter = common_parameter(a, b);
	if (!read_side(comparison, comparison->left, parameter, &a) ||
	    !read_side(comparison, comparison->right, parameter, &b))
		return ORDER_UNKNOWN;
	if (parameter == AS_NUMBER)
		return order_of(number_compare(a, b));
	if (parameter == AS_TEXT)
		return order_of(text_compare(value_bytes(a), value_bytes(b)));
	if (parameter == AS_INTERVAL && a.months != b.months)
		return order_of(
			number_compare(value_double(interval_length(a)), value_double(interval_length(b))));
	return order_integers(a.integer, b.integer);
}

bool values_match(Call *call, Value a, Value b)
{
	if (value_is_null(a) || value_is_null(b))
		return a.type == b.type;
	return compare(&(Comparison){call, .equality = true, .quiet = true}, a, b) == ORDER_EQUAL;
}

/* Reads a value as `=` does when the other side has the type of `other`. */
static Value read_for_equality(Call *call, Value value, Value other)
{
	Parameter parameter = common_parameter(value, other);
	Value read;
	if (call_convert(call, parameter, value, &read) == READ_BAD)
		return call_reject_type(call, call->expr, parameter, value);
	if (read.type == VALUE_DATE)
		call_convert(call, AS_TIME, read, &read);
	return read;
}

static Value time_or_string(Call *call, Value value)
{
	Value number;
	int64_t time;
	if (!value_has_bytes(value))
		return value;
	TimeReading reading = number_read(value, &number) == READ_OK
	                          ? TIME_BAD
	                          : time_read_in_expression(call->zone, value, &time);
	return reading == TIME_ABSOLUTE || reading == TIME_LOCAL ? value_time(time)
	                                                         : value_string(value_bytes(value));
}

const Value *column_read_for_equality(const Expr *expr, const Value *column, Type type,
                                      Evaluator *evaluator, const RecordBatch *batch)
{
	static const ValueType value_types[] = {
		[TYPE_BOOLEAN] = VALUE_BOOLEAN,   [TYPE_NUMBER] = VALUE_INTEGER,
		[TYPE_TIMESTAMP] = VALUE_TIME,    [TYPE_DATE] = VALUE_DATE,
		[TYPE_INTERVAL] = VALUE_INTERVAL,
	};
	if (type == TYPE_ANY)
		return column;
	Value other = {.type = value_types[type]};
	Call call = call_start(expr, evaluator, batch);
	Value *results = call_column(&call);
	for (call.row = 0; call.row < batch->count; call.row++) {
		Value value = column[call.row];
		if (type == TYPE_STRING) {
			results[call.row] = time_or_string(&call, value);
			continue;
		}
		/* A plain decimal already has its number's text, so as a key it need not be parsed. */
		bool is_plain = type == TYPE_NUMBER && value.type == VALUE_TEXT &&
		                text_is_plain_decimal(value_bytes(value));
		bool is_ready = is_plain || (value.type == other.type && type != TYPE_DATE);
		results[call.row] = is_ready ? value : read_for_equality(&call, value, other);
	}
	return results;
}

static bool is_integer_or_time(Value value)
{
	return value.type == VALUE_INTEGER || value.type == VALUE_TIME;
}

/* Compares the commonest pairs of types inline. */
ALWAYS_INLINE Order compare_quickly(const Comparison *comparison, Value a, Value b)
{
	if (a.type == b.type && is_integer_or_time(a))
		return order_integers(a.integer, b.integer);
	if (comparison->equality && value_is_text(a) && b.type == VALUE_STRING)
		return text_equal(value_bytes(a), value_bytes(b)) ? ORDER_EQUAL : ORDER_LESS;
	if (value_is_number(a) && value_is_number(b))
		return order_of(number_compare(a, b));
	return compare(comparison, a, b);
}

/* Text that is to be compared with numbers is read a column at a time, if it is all numbers. */
static Operand numbers_if_possible(Call *call, Operand operand, Selection selection)
{
	if (selection.rows || operand.mask == 0)
		return operand;
	Value *numbers = call_column(call);
	if (number_read_column(operand.values, selection.count, numbers) == 0)
		operand.values = numbers;
	return operand;
}

static Operand compared_operand(Call *call, size_t index, Selection selection)
{
	Operand operand = call_operand(call, index, selection);
	const Expr *const *args = call->expr->args;
	bool wants_numbers = args[index]->type == TYPE_ANY && type_is_number(args[1 - index]->type);
	return wants_numbers ? numbers_if_possible(call, operand, selection) : operand;
}

/* Compares rows for as long as both sides are integers or both times, and returns how many. */
static size_t compare_integers(Operand left, Operand right, Selection selection, int wanted,
                               Value *results)
{
	size_t i = 0;
	for (; i < selection.count; i++) {
		size_t row = selected_row(selection, i);
		Value a = operand_at(left, row), b = operand_at(right, row);
		if (a.type != b.type || !is_integer_or_time(a))
			break;
		results[row] = value_boolean(order_integers(a.integer, b.integer) & wanted);
	}
	return i;
}

static const Value *evaluate_comparison(Call *call, Selection selection)
{
	int wanted = call->expr->function->variant;
	Comparison comparison = {call, 0, 1, .equality = wanted == ORDER_EQUAL || wanted == UNEQUAL};
	Operand left = compared_operand(call, 0, selection);
	Operand right = compared_operand(call, 1, selection);
	Value *results = call_column(call);
	for (size_t i = compare_integers(left, right, selection, wanted, results); i < selection.count;
	     i++) {
		size_t row = call->row = selected_row(selection, i);
		Order order = compare_quickly(&comparison, operand_at(left, row), operand_at(right, row));
		results[row] = (Value){.integer = (order & wanted) != 0,
		                       .type = order == ORDER_UNKNOWN ? VALUE_NULL : VALUE_BOOLEAN};
	}
	return results;
}

static Order compare_arguments(Call *call, const Value *args, size_t left, size_t right,
                               bool equality)
{
	return compare_quickly(&(Comparison){call, left, right, .equality = equality}, args[left],
	                       args[right]);
}

static Value equal_or_both_null(Call *call, const Value *args)
{
	return value_boolean((value_is_null(args[0]) && value_is_null(args[1])) ||
	                     compare_arguments(call, args, 0, 1, true) == ORDER_EQUAL);
}

static Value null_if(Call *call, const Value *args)
{
	Comparison comparison = {call, 0, 1, .equality = true, .quiet = true};
	return compare(&comparison, args[0], args[1]) == ORDER_EQUAL ? value_null() : args[0];
}

static Value extreme(Call *call, const Value *args)
{
	Order wanted = call->expr->function->variant;
	size_t best = 0;
	for (size_t i = 1; i < call->count; i++)
		if (value_is_null(args[best]) || compare_arguments(call, args, i, best, false) == wanted)
			best = i;
	return args[best];
}

/* decode(x, search, result, ...[, otherwise]) */
static Value decode(Call *call, const Value *args)
{
	for (size_t i = 1; i + 1 < call->count; i += 2)
		if (values_match(call, args[0], args[i]))
			return args[i + 1];
	return call->count % 2 ? value_null() : args[call->count - 1];
}

static int compare_for_sorting(const void *a, const void *b)
{
	return value_compare(*(const Value *)a, *(const Value *)b);
}

/* The items of an `in` that are all constant strings, or all constant numbers. */
typedef struct ConstantList {
	Value *items; /* sorted */
	size_t count;
	bool numeric;
} ConstantList;

static bool list_holds(const ConstantList *list, Value value)
{
	if (list->count >= SHORTEST_SORTED_LIST)
		return bsearch(&value, list->items, list->count, sizeof value, compare_for_sorting);
	for (size_t i = 0; i < list->count; i++)
		if (compare_quickly(&(Comparison){.equality = true}, value, list->items[i]) == ORDER_EQUAL)
			return true;
	return false;
}

static Value find_among(Call *call, Value value, const Operand *items)
{
	const ConstantList *list = call->expr->prepared;
	if (list && list->numeric && (value_has_bytes(value) || value_is_number(value))) {
		value = call_read(call, 0, AS_NUMBER, value);
		return value_is_null(value) ? value : value_boolean(list_holds(list, value));
	}
	if (list && value_is_text(value))
		return value_boolean(list_holds(list, value_string(value_bytes(value))));
	Value result = value_boolean(false);
	for (size_t i = 1; i < call->count; i++) {
		/* A bad value is reported once, not for every item. */
		Comparison comparison = {call, 0, i, .equality = true, .quiet = value_is_null(result)};
		Order order = compare_quickly(&comparison, value, operand_at(items[i], call->row));
		if (order == ORDER_EQUAL)
			return value_boolean(true);
		if (order == ORDER_UNKNOWN)
			result = value_null();
	}
	return result;
}

static const Value *evaluate_in(Call *call, Selection selection)
{
	Operand *operands = ARENA_ARRAY(call->arena, Operand, call->count);
	for (size_t i = 0; i < call->count; i++)
		operands[i] = call_operand(call, i, selection);
	Value *results = call_column(call);
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = call->row = selected_row(selection, i);
		Value value = operand_at(operands[0], row);
		results[row] = value_is_null(value) ? value : find_among(call, value, operands);
	}
	return results;
}

/* A constant is read once, here, as the type of what it is compared with. */
static bool prepare_comparison(Scope *scope, Expr *call, Error *error)
{
	(void)error;
	for (size_t i = 0; i < call->arg_count; i++) {
		Type own = call->args[i]->type, other = call->args[i == 0]->type;
		if (other == TYPE_TIMESTAMP)
			call->args[i] = bind_constant(scope, call->args[i], AS_TIME);
		else if (own == TYPE_STRING && other == TYPE_DATE)
			call->args[i] = bind_constant(scope, call->args[i], AS_DATE);
		else if (own == TYPE_STRING && type_is_number(other))
			call->args[i] = bind_constant(scope, call->args[i], AS_NUMBER);
	}
	return true;
}

static bool prepare_in(Scope *scope, Expr *call, Error *error)
{
	prepare_comparison(scope, call, error);
	ConstantList *list = ARENA_NEW(scope->arena, ConstantList);
	list->numeric = value_is_number(call->args[1]->value);
	for (size_t i = 1; i < call->arg_count; i++) {
		Value item = call->args[i]->value;
		if (call->args[i]->kind != EXPR_LITERAL ||
		    !(list->numeric ? value_is_number(item) : item.type == VALUE_STRING))
			return true;
		*ARENA_PUSH(scope->arena, list->items, list->count) = item;
	}
	if (list->items)
		qsort(list->items, list->count, sizeof *list->items, compare_for_sorting);
	call->prepared = list;
	return true;
}

static bool prepare_extreme(Scope *scope, Expr *call, Error *error)
{
	prepare_comparison(scope, call, error);
	call->type = bind_common_arguments(scope, call);
	return true;
}

static bool prepare_null_if(Scope *scope, Expr *call, Error *error)
{
	(void)scope, (void)error;
	call->type = call->args[0]->type;
	return true;
}

#define COMPARISON(name, outcomes)                                                                 \
	{                                                                                              \
		name, "value, value", TYPE_BOOLEAN, .evaluate = evaluate_comparison,                       \
											.prepare = prepare_comparison, .variant = (outcomes),  \
											.uses = USES_COMPARISON                                \
	}

const Function comparison_functions[] = {
	COMPARISON("=", ORDER_EQUAL),
	COMPARISON("!=", UNEQUAL),
	COMPARISON("<", ORDER_LESS),
	COMPARISON("<=", ORDER_LESS | ORDER_EQUAL),
	COMPARISON(">", ORDER_GREATER),
	COMPARISON(">=", ORDER_GREATER | ORDER_EQUAL),
	{"<=> equal_null", "value, value", TYPE_BOOLEAN, equal_or_both_null,
     .prepare = prepare_comparison, .uses = USES_COMPARISON, .takes_nulls = true},
	{"in", "value, value...", TYPE_BOOLEAN, .evaluate = evaluate_in, .prepare = prepare_in,
     .uses = USES_COMPARISON},
	{"nullif", "value, value", TYPE_ANY, null_if, .prepare = prepare_null_if, .uses = USES_CHOICE,
     .takes_nulls = true},
	{"greatest", "value, value...", TYPE_ANY, extreme, .prepare = prepare_extreme,
     .variant = ORDER_GREATER, .uses = USES_ORDER, .takes_nulls = true},
	{"least", "value, value...", TYPE_ANY, extreme, .prepare = prepare_extreme,
     .variant = ORDER_LESS, .uses = USES_ORDER, .takes_nulls = true},
	{"decode", "value, value, value...", TYPE_ANY, decode, .overload = decode_overload,
     .takes_nulls = true},
	{0},
};
