/*
 * Text to numbers. Up to eight digits, with or without a point, are converted inside one 64-bit
 * word, with no loop whose length a branch would have to guess. The rest go a digit at a time, and
 * to strtod if they have an exponent or do not fit.
 */
#include <math.h>

#include "types/number.h"
#include "types/scan.h"

enum {
	PLAIN_DIGITS = 15
};

ALWAYS_INLINE bool parse_short(Text text, Value *number)
{
	if (text.size - 1 >= 8)
		return false;
	uint64_t digits = (load_short(text) ^ EACH_BYTE('0')) << 8 * (8 - text.size);
	uint64_t others = flag_non_digits(digits);
	if (!others) {
		*number = value_integer(join_digits(digits));
		return true;
	}
	unsigned point = (unsigned)__builtin_ctzll(others) / 8;
	if (others & (others - 1) || point == 7 || (uint8_t)(digits >> 8 * point) != ('.' ^ '0'))
		return false;
	uint64_t before = (UINT64_C(1) << 8 * point) - 1;
	digits = (digits & before) << 8 | (digits & ~before << 8);
	*number = value_exact(join_digits(digits), 7 - point);
	return true;
}

/* Appends the digits to *total. False if it overflows 64 bits. */
static bool append_digits(uint64_t *total, Text digits)
{
	for (size_t size; digits.size; digits = text_after(digits, size)) {
		size = LESSER(digits.size, 8);
		uint64_t word = (load_short((Text){digits.bytes, size}) ^ EACH_BYTE('0')) << 8 * (8 - size);
		if (__builtin_mul_overflow(*total, powers_of_ten[size], total) ||
		    __builtin_add_overflow(*total, join_digits(word), total))
			return false;
	}
	return true;
}

static bool take_minus(Text *rest)
{
	return !take_byte(rest, '+') && take_byte(rest, '-');
}

static bool is_exponent(Text text)
{
	if (!take_byte(&text, 'e') && !take_byte(&text, 'E'))
		return false;
	take_minus(&text);
	return take_while(&text, is_digit).size && !text.size;
}

static bool parse_double(Text text, Value *number)
{
	char small[64];
	char *string = text.size < sizeof small ? small : allocate(text.size + 1);
	memcpy(string, text.bytes, text.size);
	string[text.size] = '\0';
	*number = value_double(strtod(string, NULL));
	if (string != small)
		free(string);
	return isfinite(number->real);
}

static bool parse_any(Text text, Value *number)
{
	Text rest = text;
	bool negative = take_minus(&rest);
	Text whole = take_while(&rest, is_digit);
	take_byte(&rest, '.');
	Text fraction = take_while(&rest, is_digit);
	if (!whole.size && !fraction.size)
		return false;
	if (rest.size)
		return is_exponent(rest) && parse_double(text, number);
	uint64_t total = 0;
	if (fraction.size > LARGEST_SCALE || !append_digits(&total, whole) ||
	    !append_digits(&total, fraction) || total > (uint64_t)INT64_MAX + negative)
		return parse_double(text, number);
	*number = value_exact((int64_t)(negative ? -total : total), fraction.size);
	return true;
}

/* Nine to sixteen digits, as ids and epoch times have. */
static bool parse_long_integer(Text text, Value *number)
{
	if (text.size <= 8 || text.size > 16)
		return false;
	uint64_t high = (load_little_64(text.bytes) ^ EACH_BYTE('0')) << 8 * (16 - text.size);
	uint64_t low = load_little_64(text.bytes + text.size - 8) ^ EACH_BYTE('0');
	if (flag_non_digits(high) | flag_non_digits(low))
		return false;
	*number = value_integer(join_digits(high) * powers_of_ten[8] + join_digits(low));
	return true;
}

static Reading parse_slowly(Text text, Value *number)
{
	if (parse_long_integer(text, number) || parse_any(text_trim(text), number))
		return READ_OK;
	*number = value_null();
	return text_means_absent(text) ? READ_ABSENT : READ_BAD;
}

Reading number_parse(Text text, Value *number)
{
	return parse_short(text, number) ? READ_OK : parse_slowly(text, number);
}

ALWAYS_INLINE Reading read_value(Value value, Value *number)
{
	if (value_has_bytes(value)) {
		Text text = value_bytes(value);
		return parse_short(text, number) ? READ_OK : parse_slowly(text, number);
	}
	if (value_is_number(value) || value.type == VALUE_BOOLEAN) {
		*number = value.type == VALUE_BOOLEAN ? value_integer(value.integer) : value;
		return READ_OK;
	}
	*number = value_null();
	return value_is_null(value) ? READ_ABSENT : READ_BAD;
}

Reading number_read(Value value, Value *number)
{
	return read_value(value, number);
}

size_t number_read_column(const Value *values, size_t count, Value *numbers)
{
	size_t bad = 0;
	for (size_t i = 0; i < count; i++)
		bad += read_value(values[i], &numbers[i]) == READ_BAD;
	return bad;
}

bool text_means_absent(Text text)
{
	text = text_trim(text);
	return !text.size || text_is(text, "-") || text_is(text, "NA") || word_is(text, "n/a") ||
	       word_is(text, "null");
}

bool text_is_plain_decimal(Text text)
{
	if (text.size > PLAIN_DIGITS + strlen("-."))
		return false;
	take_byte(&text, '-');
	Text whole = take_while(&text, is_digit);
	if (!whole.size || (whole.size > 1 && whole.bytes[0] == '0'))
		return false;
	bool point = take_byte(&text, '.');
	Text fraction = take_while(&text, is_digit);
	return !text.size && point == (fraction.size > 0) && whole.size + fraction.size <= PLAIN_DIGITS;
}

/* Whether the text is digits in threes with `separator` between, then perhaps a fraction. */
static bool is_grouped(Text text, char separator, char point)
{
	Text first = take_while(&text, is_digit);
	if (!first.size || first.size > 3 || first.bytes[0] == '0' || peek(text, 0) != separator)
		return false;
	while (take_byte(&text, separator))
		if (take_while(&text, is_digit).size != 3)
			return false;
	if (take_byte(&text, point))
		take_while(&text, is_digit);
	return !text.size;
}

static bool has_decimal_comma(Text text)
{
	take_while(&text, is_digit);
	return take_byte(&text, ',') && take_while(&text, is_digit).size && !text.size;
}

static bool has_currency_sign(Text text)
{
	static const char *const signs[] = {"$", "€", "£", "¥", "₹"};
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (memmem(text.bytes, text.size, signs[i], strlen(signs[i])))
			return true;
	return false;
}

const char *number_complaint(Text text)
{
	text = text_trim(text);
	take_minus(&text);
	bool grouped = is_grouped(text, ',', '.');
	if (has_decimal_comma(text))
		return grouped ? "is not a number; add --decimal-comma if the comma is a decimal point, or "
		                 "drop a thousands separator with replace(FIELD, ',', '')"
		               : "is not a number; add --decimal-comma if the comma is a decimal point";
	if (grouped)
		return "is not a number; drop its thousands separators with replace(FIELD, ',', '')";
	if (is_grouped(text, '.', ',') || is_grouped(text, ' ', ',') || is_grouped(text, ' ', '.') ||
	    is_grouped(text, '\'', '.'))
		return "is not a number; drop its thousands separators with replace(), and add "
			   "--decimal-comma if a comma is its decimal point";
	if (text.size > 1 && text.bytes[text.size - 1] == '%')
		return "is not a number; drop its percent sign with replace(FIELD, '%', '')";
	if (text.size > 1 && has_currency_sign(text))
		return "is not a number; drop its currency sign with regexp_replace(FIELD, '[^-.0-9]', '')";
	if (text_starts_with(text, "0x"))
		return "is not a number; read hex with conv(substr(FIELD, 3), 16, 10)";
	return "is not a number";
}
