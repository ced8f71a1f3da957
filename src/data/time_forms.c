/*
 * The times that need no --time-format:
 *
 *     [WEEKDAY] DATE [CLOCK [AM|PM] [ZONE] [YEAR]]
 *
 * A date is taken only if its year comes first or its month has a name, so no order is guessed.
 */
#include "data/scan.h"
#include "data/time_fields.h"

static const char mail_date[] = "%d %b %Y";

static const char *const dates_from_digit[] = {
	"%d/%b/%Y", "%Y/%m/%d", "%Y-%m-%d", mail_date,  "%d-%b-%Y", "%d %b, %Y", "%d. %b %Y",
	"%Y.%m.%d", "%Y-%b-%d", "%Y/%b/%d", "%Y %b %d", "%d %b",    NULL};
static const char *const dates_from_letter[] = {"%b %d %Y", "%b %d, %Y", "%b. %d, %Y", "%b-%d-%Y",
                                                "%b/%d/%Y", "%b %d",     NULL};

/* Not a pattern, for speed. */
bool take_iso_date(Text *rest, Date *date)
{
	Text text = *rest;
	if (!take_digits(&text, 4, 4, &date->year) || !take_byte(&text, '-') ||
	    !take_digits(&text, 2, 2, &date->month) || !take_byte(&text, '-') ||
	    !take_digits(&text, 2, 2, &date->day))
		return false;
	*rest = text;
	return true;
}

static bool take_date(Text *rest, TimeFields *fields)
{
	if (take_iso_date(rest, &fields->date))
		return true;
	if (take_weekday(rest)) {
		take_byte(rest, ',');
		take_spaces(rest);
	}
	const char *const *pattern = is_digit(peek(*rest, 0)) ? dates_from_digit : dates_from_letter;
	for (; *pattern; pattern++) {
		Text text = *rest;
		fields->date.year = NO_YEAR;
		if (take_time_pattern(&text, *pattern, fields)) {
			fields->is_mail = *pattern == mail_date;
			*rest = text;
			return true;
		}
	}
	return false;
}

/* Some locales put a no-break space, plain or narrow, before AM and PM. */
static void take_any_spaces(Text *rest)
{
	take_spaces(rest);
	if (text_starts_with(*rest, "\u00a0"))
		take_bytes(rest, strlen("\u00a0"));
	else if (text_starts_with(*rest, "\u202f"))
		take_bytes(rest, strlen("\u202f"));
}

static bool take_separator(Text *rest)
{
	if (peek(*rest, 0) && strchr("Tt:_", rest->bytes[0]))
		return take_bytes(rest, 1).size;
	take_byte(rest, ',');
	if (!take_spaces(rest))
		return false;
	if (text_starts_with(*rest, "at "))
		take_bytes(rest, strlen("at "));
	return true;
}

static bool take_clock(Text *rest, TimeFields *fields)
{
	const char *start = rest->bytes;
	if (!take_digits(rest, 1, 2, &fields->hour))
		return false;
	bool has_minutes = take_byte(rest, ':');
	if (has_minutes && !take_digits(rest, 1, 2, &fields->minute))
		return false;
	if (has_minutes && take_byte(rest, ':')) {
		if (!take_digits(rest, 1, 2, &fields->second))
			return false;
		take_fraction(rest, fields);
	}
	fields->clock = text_between(start, rest->bytes);
	Text after = *rest;
	take_any_spaces(&after);
	if (!take_meridiem(&after, fields))
		return has_minutes;
	*rest = after;
	return true;
}

/* What follows an offset only names it: "+0200 CEST", "+0200 (CEST)", "+02:00[Europe/Rome]". */
static void take_zone_comment(Text *rest)
{
	char first = peek(*rest, 0), last = peek(*rest, rest->size - 1);
	Text after = *rest;
	Text word = take_while(&after, is_letter);
	if ((first == '(' && last == ')') || (first == '[' && last == ']'))
		take_bytes(rest, rest->size);
	else if (word.size >= 3)
		*rest = after;
}

static bool match_ending(Text rest, TimeFields *fields)
{
	take_spaces(&rest);
	if (rest.size && take_zone(&rest, fields) && rest.size) {
		take_spaces(&rest);
		if (fields->has_offset && !fields->offset)
			take_utc_offset(&rest, &fields->offset); /* "UTC +02:00" */
		if (fields->has_offset)
			take_zone_comment(&rest);
		take_spaces(&rest);
	}
	if (fields->date.year == NO_YEAR && take_digits(&rest, 4, 4, &fields->date.year) &&
	    take_spaces(&rest) && !fields->has_offset && !fields->abbreviation.size)
		take_zone(&rest, fields);
	return !rest.size;
}

static bool match_extended(Text rest, TimeFields *fields)
{
	if (!take_date(&rest, fields))
		return false;
	if (!rest.size)
		return fields->date.year != NO_YEAR;
	return take_separator(&rest) && take_clock(&rest, fields) && match_ending(rest, fields);
}

/* 20240501T100500Z */
static bool match_basic(Text rest, TimeFields *fields)
{
	if (!take_digits(&rest, 4, 4, &fields->date.year) ||
	    !take_digits(&rest, 2, 2, &fields->date.month) ||
	    !take_digits(&rest, 2, 2, &fields->date.day) ||
	    !(take_separator(&rest) || take_byte(&rest, '-')))
		return false;
	if (peek(rest, 2) == ':')
		return take_clock(&rest, fields) && match_ending(rest, fields);
	if (!take_digits(&rest, 2, 2, &fields->hour) || !take_digits(&rest, 2, 2, &fields->minute))
		return false;
	if (take_digits(&rest, 2, 2, &fields->second))
		take_fraction(&rest, fields);
	return match_ending(rest, fields);
}

/* 2024-05 */
static bool match_month(Text rest, TimeFields *fields)
{
	return take_time_pattern(&rest, "%Y-%m", fields) && !rest.size;
}

bool match_time_forms(Text text, TimeFields *fields)
{
	static bool (*const forms[])(Text, TimeFields *) = {match_extended, match_basic, match_month};
	if (peek(text, 0) == '[' && text.bytes[text.size - 1] == ']')
		text = (Text){text.bytes + 1, text.size - 2};
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		*fields = no_time_fields();
		if (forms[i](text, fields))
			return true;
	}
	return false;
}

#define EITHER_ORDER(mark, rest)                                                                   \
	"does not say whether its day or its month comes first; add --time-format '%d" mark            \
	"%m" mark rest "' or '%m" mark "%d" mark rest "'"
#define EACH_CLOCK(mark, year)                                                                     \
	{                                                                                              \
		EITHER_ORDER(mark, year), EITHER_ORDER(mark, year " %H:%M"),                               \
			EITHER_ORDER(mark, year " %H:%M:%S"), EITHER_ORDER(mark, year " %I:%M %p"),            \
			EITHER_ORDER(mark, year " %I:%M:%S %p")                                                \
	}

const char *day_month_complaint(Text text)
{
	static const char marks[] = "/.-";
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
	static const char *const complaints[3][2][5] = {
		{EACH_CLOCK("/", "%y"), EACH_CLOCK("/", "%Y")},
		{EACH_CLOCK(".", "%y"), EACH_CLOCK(".", "%Y")},
		{EACH_CLOCK("-", "%y"), EACH_CLOCK("-", "%Y")},
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */
	int number;
	if (!take_digits(&text, 1, 2, &number) || !peek(text, 0))
		return NULL;
	const char *mark = strchr(marks, take_bytes(&text, 1).bytes[0]);
	if (!mark || !take_digits(&text, 1, 2, &number) || !take_byte(&text, *mark))
		return NULL;
	size_t year_size = take_while(&text, is_digit).size;
	if (year_size != 2 && year_size != 4)
		return NULL;
	TimeFields fields = no_time_fields();
	size_t clock = 0;
	if (take_separator(&text) && take_clock(&text, &fields))
		clock = (text_count(fields.clock, ':') < 2 ? 1 : 2) + (fields.meridiem ? 2 : 0);
	return complaints[mark - marks][year_size == 4][clock];
}
