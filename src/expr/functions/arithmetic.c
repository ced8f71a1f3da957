/* The operators on numbers, times and intervals, and on bits. */
#include <math.h>

#include "expr/exact.h"
#include "expr/function.h"
#include "expr/interval.h"

typedef enum Operation {
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE
} Operation;

static bool is_time(Value value)
{
	return value.type == VALUE_TIME || value.type == VALUE_DATE;
}

static bool is_temporal(Value value)
{
	return is_time(value) || value.type == VALUE_INTERVAL;
}

static Value too_long(Call *call)
{
	return call_refuse(call, "the interval is too long");
}

/* Adds an interval to a time or a date. A date stays a date if the interval is whole days. */
static Value shift_time(Call *call, size_t index, Value time, Value interval)
{
	if (time.type == VALUE_DATE && interval.integer % DAY == 0)
		return call_date(call,
		                 date_add_months(time.integer, interval.months) + interval.integer / DAY);
	time = call_read(call, index, AS_TIME, time);
	if (value_is_null(time))
		return time;
	return call_time(call, time_add_interval(call->zone, time.integer, interval));
}

static Value time_between(Call *call, Value a, Value b)
{
	if (a.type == VALUE_DATE && b.type == VALUE_DATE)
		return value_interval(0, (a.integer - b.integer) * DAY);
	a = call_read(call, 0, AS_TIME, a);
	b = call_read(call, 1, AS_TIME, b);
	return value_is_null(a) || value_is_null(b) ? value_null()
	                                            : value_interval(0, a.integer - b.integer);
}

/* `time` is the argument at `index`. The other is days for a date, or else a duration. */
static Value add_to_time(Call *call, size_t index, Value time, Value other, bool subtract)
{
	Value amount;
	if (call_convert(call, AS_INT, other, &amount) == READ_OK) {
		if (time.type == VALUE_DATE)
			return call_date(call, time.integer + (subtract ? -amount.integer : amount.integer));
		if (!subtract)
			return call_reject(call, call->expr->args[1 - index], other,
			                   "has no unit; multiply it by one, such as interval 1 second");
	} else if (call_convert(call, AS_INTERVAL, other, &amount) == READ_OK) {
		return shift_time(call, index, time, subtract ? interval_negate(amount) : amount);
	}
	return subtract ? time_between(call, time, other) : call_read(call, !index, AS_INTERVAL, other);
}

static Value add_temporal(Call *call, Value a, Value b, bool subtract)
{
	Value sum;
	if (b.type == VALUE_INTERVAL) {
		b = subtract ? interval_negate(b) : b;
		if (a.type != VALUE_INTERVAL)
			return shift_time(call, 0, a, b);
		return interval_add(a, b, &sum) ? sum : too_long(call);
	}
	if (a.type == VALUE_INTERVAL)
		return subtract ? call_reject(call, call->expr->args[1], b, "is not an interval")
		                : shift_time(call, 1, b, a);
	if (is_time(a))
		return add_to_time(call, 0, a, b, subtract);
	return subtract ? time_between(call, a, b) : add_to_time(call, 1, b, a, false);
}

static Value scale_interval(Call *call, size_t index, Value interval, Value factor, bool divide)
{
	if (divide && factor.type == VALUE_INTERVAL)
		return interval_length(factor) == 0
		           ? value_null()
		           : value_double(interval_length(interval) / interval_length(factor));
	factor = call_read(call, 1 - index, AS_NUMBER, factor);
	if (value_is_null(factor) || (divide && number_to_double(factor) == 0))
		return value_null();
	Value product;
	if (divide)
		factor = value_double(1 / number_to_double(factor));
	return interval_scale(interval, factor, &product) ? product : too_long(call);
}

static inline Value calculate_numbers(Operation operation, Value a, Value b)
{
	bool whole = a.type == VALUE_INTEGER && b.type == VALUE_INTEGER;
	int64_t result;
	switch (operation) {
	case ADD:
		return whole && !__builtin_add_overflow(a.integer, b.integer, &result)
		           ? value_integer(result)
		           : number_add(a, b);
	case SUBTRACT:
		return whole && !__builtin_sub_overflow(a.integer, b.integer, &result)
		           ? value_integer(result)
		           : number_subtract(a, b);
	case MULTIPLY:
		return whole && !__builtin_mul_overflow(a.integer, b.integer, &result)
		           ? value_integer(result)
		           : number_multiply(a, b);
	default: {
		double divisor = number_to_double(b);
		return divisor == 0 ? value_null() : value_double(number_to_double(a) / divisor);
	}
	}
}

static bool is_time_text(Call *call, Value value)
{
	Value ignored;
	return number_read(value, &ignored) == READ_BAD &&
	       call_convert(call, AS_TIME, value, &ignored) == READ_OK;
}

static Value calculate(Call *call, Operation operation, Value a, Value b)
{
	if (value_is_null(a) || value_is_null(b))
		return value_null();
	if (operation <= SUBTRACT && (is_temporal(a) || is_temporal(b)))
		return add_temporal(call, a, b, operation == SUBTRACT);
	if (a.type == VALUE_INTERVAL)
		return scale_interval(call, 0, a, b, operation == DIVIDE);
	if (b.type == VALUE_INTERVAL && operation == MULTIPLY)
		return scale_interval(call, 1, b, a, false);
	Value left, right;
	if (number_read(a, &left) == READ_OK && number_read(b, &right) == READ_OK)
		return calculate_numbers(operation, left, right);
	if (operation == SUBTRACT && is_time_text(call, a))
		return time_between(call, a, b);
	if (!value_is_null(call_read(call, 0, AS_NUMBER, a)))
		call_read(call, 1, AS_NUMBER, b);
	return value_null();
}

static const Value *evaluate_arithmetic(Call *call, Selection selection)
{
	Operation operation = call->expr->function->variant;
	Operand left = call_operand(call, 0, selection), right = call_operand(call, 1, selection);
	Value *results = call_column(call);
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = call->row = selected_row(selection, i);
		Value a = operand_at(left, row), b = operand_at(right, row);
		if (value_is_number(a) && value_is_number(b)) {
			results[row] = calculate_numbers(operation, a, b);
		} else if (a.type == VALUE_TIME && b.type == VALUE_INTERVAL && operation <= SUBTRACT) {
			b = operation == ADD ? b : interval_negate(b);
			results[row] = call_time(call, time_add_interval(call->zone, a.integer, b));
		} else {
			results[row] = calculate(call, operation, a, b);
		}
	}
	return results;
}

static bool is_numeric_use(Type type)
{
	return type_is_number(type) || type == TYPE_STRING || type == TYPE_BOOLEAN;
}

/* TYPE_ANY where only the rows can tell, as an undeclared value may be a time or an interval. */
static Type type_of_result(Operation operation, Type a, Type b)
{
	if (type_is_number(a) && type_is_number(b))
		return a == TYPE_DOUBLE || b == TYPE_DOUBLE || operation == DIVIDE ? TYPE_DOUBLE
		                                                                   : TYPE_NUMBER;
	if (operation > SUBTRACT) {
		if (a == TYPE_INTERVAL && b == TYPE_INTERVAL)
			return TYPE_DOUBLE;
		if (a == TYPE_INTERVAL || b == TYPE_INTERVAL)
			return operation == DIVIDE && b == TYPE_ANY ? TYPE_ANY : TYPE_INTERVAL;
		return is_numeric_use(a) && is_numeric_use(b) ? TYPE_NUMBER : TYPE_ANY;
	}
	if (type_is_time(a) && type_is_time(b))
		return TYPE_INTERVAL;
	if (a == TYPE_INTERVAL || b == TYPE_INTERVAL) {
		Type other = a == TYPE_INTERVAL ? b : a;
		return other == TYPE_INTERVAL || other == TYPE_TIMESTAMP ? other : TYPE_ANY;
	}
	return a == TYPE_DATE && type_is_number(b) ? TYPE_DATE : TYPE_ANY;
}

static bool prepare_arithmetic(Scope *scope, Expr *call, Error *error)
{
	(void)scope;
	Operation operation = call->function->variant;
	Type a = call->args[0]->type, b = call->args[1]->type;
	if (operation <= SUBTRACT && ((a == TYPE_TIMESTAMP && type_is_number(b)) ||
	                              (operation == ADD && type_is_number(a) && b == TYPE_TIMESTAMP)))
		return fail_at(error, call, "a time moves by an interval, such as 'interval 5 minutes'");
	if (operation == ADD ? type_is_time(a) && type_is_time(b)
	                     : operation > SUBTRACT && (type_is_time(a) || type_is_time(b)))
		return fail_at(error, call, "%s does not work on times; unix_timestamp(time) is a number",
		               call->name);
	call->type = type_of_result(operation, a, b);
	return true;
}

/* The quotient cut towards zero, and the remainder with the dividend's sign. False for 0. */
static bool divide(Value a, Value b, Value *quotient, Value *rest)
{
	if (number_to_double(b) == 0)
		return false;
	if (a.type == VALUE_DOUBLE || b.type == VALUE_DOUBLE) {
		double whole = trunc(number_to_double(a) / number_to_double(b));
		*quotient = fabs(whole) < 0x1p63 ? value_integer((int64_t)whole) : value_double(whole);
		*rest = value_double(fmod(number_to_double(a), number_to_double(b)));
	} else {
		int scale = GREATER(scale_of(a), scale_of(b));
		Wide dividend = a.integer * power_of_ten(scale - scale_of(a));
		Wide divisor = b.integer * power_of_ten(scale - scale_of(b));
		*quotient = number_of_digits(dividend / divisor, 0);
		*rest = number_of_digits(dividend % divisor, scale);
	}
	return true;
}

static inline bool divides_plainly(const Value *args)
{
	return args[0].type == VALUE_INTEGER && args[1].type == VALUE_INTEGER && args[1].integer > 0;
}

static Value whole_quotient(Call *call, const Value *args)
{
	if (divides_plainly(args))
		return value_integer(args[0].integer / args[1].integer);
	Value a = args[0], b = args[1], quotient, rest;
	if (a.type == VALUE_INTERVAL && b.type == VALUE_INTERVAL) {
		a = value_double(interval_length(a));
		b = value_double(interval_length(b));
	}
	a = call_read(call, 0, AS_NUMBER, a);
	b = call_read(call, 1, AS_NUMBER, b);
	return !value_is_null(a) && !value_is_null(b) && divide(a, b, &quotient, &rest) ? quotient
	                                                                                : value_null();
}

static Value modulo(Call *call, const Value *args)
{
	(void)call;
	if (divides_plainly(args))
		return value_integer(args[0].integer % args[1].integer);
	Value quotient, rest;
	return divide(args[0], args[1], &quotient, &rest) ? rest : value_null();
}

static Value positive_modulo(Call *call, const Value *args)
{
	Value rest = modulo(call, args);
	if (value_is_null(rest) || !(number_to_double(rest) < 0))
		return rest;
	return modulo(call, (Value[]){number_add(rest, args[1]), args[1]});
}

typedef enum Sign {
	SIGN_KEPT,
	SIGN_FLIPPED,
	SIGN_DROPPED
} Sign;

static Value change_sign(Call *call, const Value *args)
{
	Sign sign = call->expr->function->variant;
	Value value = args[0].type == VALUE_INTERVAL ? args[0] : call_read(call, 0, AS_NUMBER, args[0]);
	if (value_is_null(value) || sign == SIGN_KEPT)
		return value;
	if (value.type == VALUE_DOUBLE)
		return value_double(sign == SIGN_FLIPPED ? -value.real : fabs(value.real));
	if (value.type == VALUE_INTERVAL)
		return sign == SIGN_FLIPPED || interval_length(value) < 0 ? interval_negate(value) : value;
	return sign == SIGN_FLIPPED || value.integer < 0 ? number_subtract(value_integer(0), value)
	                                                 : value;
}

static bool prepare_sign(Scope *scope, Expr *call, Error *error)
{
	(void)scope, (void)error;
	Type type = call->args[0]->type;
	call->type =
		type == TYPE_ANY || type == TYPE_INTERVAL || type == TYPE_DOUBLE ? type : TYPE_NUMBER;
	return true;
}

typedef enum BitOperation {
	BIT_AND,
	BIT_OR,
	BIT_XOR,
	BIT_NOT,
	BIT_COUNT,
	BIT_GET,
	SHIFT_LEFT,
	SHIFT_RIGHT,
	SHIFT_RIGHT_UNSIGNED,
} BitOperation;

static Value bits(Call *call, const Value *args)
{
	int64_t a = args[0].integer, b = call->count > 1 ? args[1].integer : 0;
	bool narrow = call->expr->args[0]->type == TYPE_INT;
	int shift = (int)(b & (narrow ? 31 : 63));
	switch ((BitOperation)call->expr->function->variant) {
	case BIT_AND:
		return value_integer(a & b);
	case BIT_OR:
		return value_integer(a | b);
	case BIT_XOR:
		return value_integer(a ^ b);
	case BIT_NOT:
		return value_integer(~a);
	case BIT_COUNT:
		return value_integer(__builtin_popcountll(a));
	case BIT_GET:
		return b < 0 || b > 63 ? value_null() : value_integer(a >> b & 1);
	case SHIFT_LEFT:
		a = (int64_t)((uint64_t)a << shift);
		break;
	case SHIFT_RIGHT:
		a >>= shift;
		break;
	case SHIFT_RIGHT_UNSIGNED:
		a = (int64_t)((narrow ? (uint32_t)a : (uint64_t)a) >> shift);
		break;
	}
	return value_integer(narrow ? (int32_t)a : a);
}

const Function arithmetic_functions[] = {
	{"+ try_add", "value, value", .evaluate = evaluate_arithmetic, .prepare = prepare_arithmetic,
     .variant = ADD, .uses = USES_SUM, .is_arithmetic = true},
	{"- try_subtract", "value, value", .evaluate = evaluate_arithmetic,
     .prepare = prepare_arithmetic, .variant = SUBTRACT, .uses = USES_SUM, .is_arithmetic = true},
	{"* try_multiply", "value, value", .evaluate = evaluate_arithmetic,
     .prepare = prepare_arithmetic, .variant = MULTIPLY, .is_arithmetic = true},
	{"/ try_divide", "value, value", .evaluate = evaluate_arithmetic, .prepare = prepare_arithmetic,
     .variant = DIVIDE, .is_arithmetic = true},
	{"div", "value, value", TYPE_NUMBER, .apply = whole_quotient},
	{"% mod try_mod", "number, number", TYPE_NUMBER, .apply = modulo},
	{"pmod", "number, number", TYPE_NUMBER, .apply = positive_modulo},
	{"positive", "value", TYPE_ANY, change_sign, .prepare = prepare_sign, .variant = SIGN_KEPT,
     .is_arithmetic = true},
	{"negative", "value", TYPE_ANY, change_sign, .prepare = prepare_sign, .variant = SIGN_FLIPPED,
     .is_arithmetic = true},
	{"abs", "value", TYPE_ANY, change_sign, .prepare = prepare_sign, .variant = SIGN_DROPPED,
     .is_arithmetic = true},
	{"&", "bigint, bigint", TYPE_BIGINT, bits, .variant = BIT_AND},
	{"|", "bigint, bigint", TYPE_BIGINT, bits, .variant = BIT_OR},
	{"^", "bigint, bigint", TYPE_BIGINT, bits, .variant = BIT_XOR},
	{"~", "bigint", TYPE_BIGINT, bits, .variant = BIT_NOT},
	{"bit_count", "bigint", TYPE_BIGINT, bits, .variant = BIT_COUNT},
	{"bit_get getbit", "bigint, int", TYPE_BIGINT, bits, .variant = BIT_GET},
	{"shiftleft", "bigint, int", TYPE_BIGINT, bits, .variant = SHIFT_LEFT},
	{"shiftright", "bigint, int", TYPE_BIGINT, bits, .variant = SHIFT_RIGHT},
	{"shiftrightunsigned", "bigint, int", TYPE_BIGINT, bits, .variant = SHIFT_RIGHT_UNSIGNED},
	{0},
};
