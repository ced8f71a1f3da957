/*
 * Numbers to text. A double of everyday size is m / 2^shift, so m * 10^places fits in 128 bits:
 * round that to a whole number, and add places until the error is under half a unit of m. Others
 * are printed by libc, with more and more digits until they read back.
 */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "types/digits.h"
#include "types/number.h"

/* Doubles in this range are written without an exponent. */
#define SMALLEST_PLAIN 1e-5
#define LARGEST_PLAIN 1e16

#define PAIRS(tens)                                                                                \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

const char digit_pairs[] = PAIRS("0") PAIRS("1") PAIRS("2") PAIRS("3") PAIRS("4") PAIRS("5")
	PAIRS("6") PAIRS("7") PAIRS("8") PAIRS("9");

/* For numbers up to 2^63. 1233 / 4096 approximates log10(2), and the guess may be one too few. */
static unsigned count_digits(uint64_t number)
{
	number |= 1;
	unsigned guess = (63 - (unsigned)__builtin_clzll(number)) * 1233 / 4096 + 1;
	return guess + (guess <= LARGEST_SCALE && number >= (uint64_t)powers_of_ten[guess]);
}

char *integer_format(char *to, int64_t integer)
{
	return put_integer(to, integer);
}

/* digits / 10^places, with a digit before the point. */
static char *put_fixed(char *to, uint64_t digits, unsigned places)
{
	uint64_t whole = places <= LARGEST_SCALE ? digits / powers_of_ten[places] : 0;
	to = put_digits(to, whole, count_digits(whole));
	*to++ = '.';
	return put_digits(to, digits, places);
}

static Digits digits_by_arithmetic(double real)
{
	int exponent;
	uint64_t mantissa = (uint64_t)(frexp(real, &exponent) * 0x1p53);
	int shift = DBL_MANT_DIG - exponent;
	/*
	 * At most one decimal of under 16 digits parses to this double, so the search can start there.
	 */
	int places = DBL_DIG - 1 - (int)floor(exponent * (M_LN2 / M_LN10));
	places = LESSER(GREATER(places, 0), LARGEST_SCALE);
	for (Wide unit = powers_of_ten[places];; unit *= 10, places++) {
		Wide scaled = unit * mantissa;
		Wide rounded = (scaled + ((Wide)1 << shift >> 1)) >> shift;
		Wide error = (rounded << shift) - scaled;
		if (2 * error < unit && -2 * error < unit)
			return (Digits){(uint64_t)rounded, -places};
	}
}

static Digits digits_by_printing(double real)
{
	char text[NUMBER_TEXT_SIZE];
	int count = real < DBL_MIN ? 0 : DBL_DIG - 1;
	do
		snprintf(text, sizeof text, "%#.*e", count++, real);
	while (count < DBL_DECIMAL_DIG && strtod(text, NULL) != real);
	text[1] = text[0]; /* over the point */
	char *end;
	uint64_t digits = strtoull(text + 1, &end, 10);
	return (Digits){digits, (int)strtol(end + 1, NULL, 10) - (count - 1)};
}

Digits shortest_digits(double real)
{
	Digits shortest = real >= SMALLEST_PLAIN && real < 0x1p53 ? digits_by_arithmetic(real)
	                                                          : digits_by_printing(real);
	for (; shortest.digits % 10000 == 0; shortest.exponent += 4)
		shortest.digits /= 10000;
	for (; shortest.digits % 10 == 0; shortest.exponent++)
		shortest.digits /= 10;
	return shortest;
}

static char *put_scientific(char *to, Digits shortest)
{
	unsigned places = count_digits(shortest.digits) - 1;
	to = places ? put_fixed(to, shortest.digits, places) : put_fixed(to, shortest.digits * 10, 1);
	*to++ = 'E';
	return integer_format(to, shortest.exponent + (int)places);
}

static char *put_string(char *to, const char *string)
{
	return mempcpy(to, string, strlen(string));
}

static char *double_format(char *to, double real)
{
	if (isnan(real))
		return put_string(to, "NaN");
	to = put_sign(to, signbit(real));
	real = fabs(real);
	if (isinf(real))
		return put_string(to, "Infinity");
	if (real < LARGEST_PLAIN && real == (double)(int64_t)real)
		return put_string(integer_format(to, (int64_t)real), ".0");
	Digits shortest = shortest_digits(real);
	if (real < SMALLEST_PLAIN || real >= LARGEST_PLAIN)
		return put_scientific(to, shortest);
	return put_fixed(to, shortest.digits, -shortest.exponent);
}

char *number_format(char *to, Value number)
{
	if (number.type == VALUE_DOUBLE)
		return double_format(to, number.real);
	if (number.type != VALUE_DECIMAL)
		return integer_format(to, number.integer);
	return put_fixed(put_sign(to, number.integer < 0), magnitude(number.integer), number.scale);
}
