/* Reading and writing numbers. A number is an integer, a decimal or a double Value. */
#ifndef WEIR_DATA_NUMBER_H
#define WEIR_DATA_NUMBER_H

#include "data/value.h"

/* How reading a value as some type went. */
typedef enum Reading {
	READ_OK,
	READ_ABSENT, /* null, blank, `-`, `NA`, `N/A` or `null`: a null that needs no report */
	READ_BAD,
} Reading;

enum {
	NUMBER_TEXT_SIZE = 32,
	LARGEST_SCALE = 18
};

/* Room for any integer or decimal, at any scale. */
typedef __int128 Wide;

extern const int64_t powers_of_ten[LARGEST_SCALE + 1];

/*
 * Takes spaces round it, a sign, leading zeros and exponents. Exact where 64 bits allow and there
 * is no exponent. Hex, `inf`, `nan` and what no double can hold are not numbers.
 */
Reading number_parse(Text text, Value *number);

/* Any value as a number: text is parsed, a boolean is 0 or 1. */
Reading number_read(Value value, Value *number);

/* The same for a column. Returns how many of the nulls that it wrote were READ_BAD. */
size_t number_read_column(const Value *values, size_t count, Value *numbers);

/* What to tell the user about text that is no number, such as "is not a number; ...". */
const char *number_complaint(Text text);

bool text_means_absent(Text text);

/* No leading zero, no exponent, no plus, at most 15 digits: JSON can carry it unharmed. */
bool text_is_plain_decimal(Text text);

double number_to_double(Value number);

/* Exact. A double stands for its shortest spelling, so 0.1 equals 0.1; NaN comes last. */
int number_compare(Value a, Value b);

/* An integer or a decimal in units of 10^-scale, where `scale` is no less than its own. */
static inline Wide number_at_scale(Value exact, unsigned scale)
{
	return (Wide)exact.integer * powers_of_ten[scale - exact.scale];
}

/* digits * 10^exponent. */
typedef struct Digits {
	uint64_t digits;
	int exponent;
} Digits;

/* The fewest that read back as a positive, finite double. */
Digits shortest_digits(double real);

/* Exact for integers and decimals. A result that does not fit goes on as a double. */
Value number_add(Value a, Value b);
Value number_subtract(Value a, Value b);
Value number_multiply(Value a, Value b);

/* Each writes at most NUMBER_TEXT_SIZE bytes, without a NUL, and returns their end. */
char *integer_format(char *to, int64_t integer);
char *number_format(char *to, Value number); /* a double in the fewest digits that read back */

#endif
