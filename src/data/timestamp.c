/*
 * From fields and numbers to times. Neighbouring rows nearly always differ only in their clock, so
 * a column is read by remembering the text on either side of the last clock that was parsed in
 * full. While that stays the same, whatever the form, only the clock is converted.
 */
#include "data/timestamp.h"

#include <math.h>

#include "data/number.h"
#include "data/scan.h"
#include "data/time_fields.h"
#include "data/time_stencil.h"

typedef struct EpochUnit {
	const char *format;
	int64_t nanos;
	double below; /* the size up to which a number is taken to count in it */
} EpochUnit;

static const EpochUnit epoch_units[] = {
	{"epoch-s", 1000000000, 1e11},
	{"epoch-ms", 1000000, 1e14},
	{"epoch-us", 1000, 1e17},
	{"epoch-ns", 1, INFINITY},
};

/* Spreadsheets count local days from the end of 1899. */
static const char spreadsheet_format[] = "excel";
enum {
	SPREADSHEET_1970 = 25569,
	SPREADSHEET_2000 = 36526,
	SPREADSHEET_2050 = 54789
};

/* A parser whose format has been looked up. With neither unit nor pattern, it is the default. */
typedef struct Reader {
	const Zone *zone;
	const EpochUnit *unit;
	const char *pattern;
	bool spreadsheet;
} Reader;

typedef struct Outcome {
	TimeReading reading;
	int64_t time;
	const char *complaint; /* of a bad one */
} Outcome;

/* The last text that was read in full. */
typedef struct Memo {
	Text before, after; /* its clock; with no clock to vary, `before` is all of it */
	size_t clock_size;  /* 0, 5, or 8 and then any fraction */
	int64_t midnight;   /* the time less the clock */
	TimeReading reading;
	bool any_date; /* it starts with an ISO date, and its offset would hold for any other */
	int64_t days;  /* of that date */
} Memo;

static Reader reader_for(const TimeParser *parser)
{
	Reader reader = {.zone = parser->zone};
	if (!parser->format)
		return reader;
	for (size_t i = 0; i < COUNT_OF(epoch_units); i++)
		if (strcmp(parser->format, epoch_units[i].format) == 0)
			reader.unit = &epoch_units[i];
	reader.spreadsheet = strcmp(parser->format, spreadsheet_format) == 0;
	reader.pattern = reader.unit || reader.spreadsheet ? NULL : parser->format;
	return reader;
}

bool time_check_format(const char *format, Error *error)
{
	Reader reader = reader_for(&(TimeParser){.format = format});
	return !reader.pattern || time_check_pattern(reader.pattern, error);
}

static Outcome refuse(const char *complaint)
{
	return (Outcome){.reading = TIME_BAD, .complaint = complaint};
}

static Outcome within_range(TimeReading reading, Wide time)
{
	if (time < EARLIEST_TIME || time > LATEST_TIME)
		return refuse("is outside the years 0 to 9999");
	return (Outcome){.reading = reading, .time = (int64_t)time};
}

static bool find_day(const TimeFields *fields, int64_t *days)
{
	Date date = fields->date;
	date.year = date.year == NO_YEAR ? LEAP_YEAR : date.year;
	if (fields->day_of_year) {
		*days = date_to_days((Date){date.year, 1, fields->day_of_year});
		return date_from_days(*days).year == date.year && fields->date.year != NO_YEAR;
	}
	if (!date_exists(date))
		return false;
	*days = date_to_days(date);
	return true;
}

/* A leap second is the first of the next minute. */
static bool find_clock(const TimeFields *fields, int64_t *clock)
{
	int hour = fields->hour;
	if (hour > (fields->meridiem ? 12 : 23) || fields->minute > 59 || fields->second > 60)
		return false;
	if (fields->meridiem)
		hour = hour % 12 + (fields->meridiem == HOURS_PM ? 12 : 0);
	*clock = hour * HOUR + fields->minute * MINUTE + fields->second * SECOND + fields->micros;
	return true;
}

/* Besides those of the zone in use, only abbreviations that mean one thing in practice. */
static bool find_abbreviation(const Zone *zone, const TimeFields *fields, int64_t wall,
                              int64_t *offset)
{
	static const struct {
		const char *name;
		int hours;
	} known[] = {{"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7},
	             {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"WET", 0},  {"WEST", 1},
	             {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"JST", 9}};
	int64_t time;
	if (zone_from_named_wall(zone, fields->abbreviation, wall, &time)) {
		*offset = wall - time;
		return true;
	}
	if (word_is(fields->abbreviation, "CST") && !fields->is_mail)
		return false;
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (word_is(fields->abbreviation, known[i].name)) {
			*offset = known[i].hours * HOUR;
			return true;
		}
	}
	return false;
}

static Outcome resolve_fields(const Zone *zone, const TimeFields *fields)
{
	if (fields->has_epoch)
		return within_range(TIME_ABSOLUTE, fields->epoch_seconds * SECOND + fields->micros);
	int64_t days, clock, offset = fields->offset;
	if (!find_day(fields, &days))
		return refuse("is no day of the calendar");
	if (!find_clock(fields, &clock))
		return refuse("is no time of day");
	int64_t wall = days * DAY + clock;
	if (!fields->has_offset && fields->abbreviation.size &&
	    !find_abbreviation(zone, fields, wall, &offset))
		return refuse("has an unknown or ambiguous zone; add --tz with a zone that goes by that "
		              "abbreviation, such as Asia/Kolkata for IST");
	bool zoned = fields->has_offset || fields->abbreviation.size;
	if (fields->date.year == NO_YEAR)
		return (Outcome){.reading = TIME_YEARLESS, .time = time_without_year(wall, zoned, offset)};
	return zoned ? within_range(TIME_ABSOLUTE, wall - offset)
	             : within_range(TIME_LOCAL, zone_from_wall(zone, wall));
}

static Outcome read_epoch(const EpochUnit *unit, Value number)
{
	if (number.type == VALUE_INTEGER && unit->nanos >= 1000)
		return within_range(TIME_ABSOLUTE, (Wide)number.integer * (unit->nanos / 1000));
	if (number.type == VALUE_INTEGER)
		return within_range(TIME_ABSOLUTE, floor_divide(number.integer, 1000));
	if (number.type == VALUE_DOUBLE) {
		double micros = round(number.real * ((double)unit->nanos / 1000));
		return within_range(TIME_ABSOLUTE, fabs(micros) < 0x1p62 ? (int64_t)micros : INT64_MAX);
	}
	Wide nanos = (Wide)number.integer * unit->nanos;
	Wide divisor = (Wide)powers_of_ten[number.scale] * 1000;
	return within_range(TIME_ABSOLUTE, nanos / divisor - (nanos % divisor < 0));
}

/* To the millisecond, which is all that a spreadsheet keeps. */
static Outcome read_spreadsheet(const Zone *zone, Value number)
{
	double millis = round((number_to_double(number) - SPREADSHEET_1970) * 86400e3);
	return within_range(TIME_LOCAL, fabs(millis) < 1e15
	                                    ? zone_from_wall(zone, (int64_t)millis * MILLISECOND)
	                                    : INT64_MAX);
}

/* Whether an integer is a date from 1900 to 2099 with `pairs` fields of a clock after it. */
static inline bool is_run_together(int64_t number, int pairs, TimeFields *fields)
{
	int64_t unit = powers_of_ten[2 * pairs];
	if (number < 19000101 * unit || number >= 21000101 * unit)
		return false;
	int date = (int)(number / unit), clock = (int)(number % unit * powers_of_ten[6 - 2 * pairs]);
	*fields = (TimeFields){.date = {date / 10000, date / 100 % 100, date % 100},
	                       .hour = clock / 10000,
	                       .minute = clock / 100 % 100,
	                       .second = clock % 100};
	return date_exists(fields->date) && find_clock(fields, &(int64_t){0});
}

static Outcome read_number_by_size(const Zone *zone, Value number)
{
	double size = fabs(number_to_double(number));
	TimeFields fields;
	if (number.type == VALUE_INTEGER) {
		if (is_run_together(number.integer, 0, &fields))
			return refuse("could be a date or a count of seconds; add --time-format '%Y%m%d' or "
			              "--time-format epoch-s");
		if (is_run_together(number.integer, 2, &fields))
			return refuse("could be a date or a count of milliseconds; add --time-format "
			              "'%Y%m%d%H%M' or --time-format epoch-ms");
		/* As milliseconds, these would be five centuries away. */
		if (is_run_together(number.integer, 3, &fields))
			return resolve_fields(zone, &fields);
	} else if (size >= SPREADSHEET_2000 && size < SPREADSHEET_2050) {
		return refuse("could be a spreadsheet's count of days, or seconds; add --time-format excel "
		              "or --time-format epoch-s");
	}
	const EpochUnit *unit = epoch_units;
	while (size >= unit->below && unit->nanos > 1)
		unit++;
	return read_epoch(unit, number);
}

static Outcome read_number(const Reader *reader, Value number)
{
	if (reader->unit)
		return read_epoch(reader->unit, number);
	return reader->spreadsheet ? read_spreadsheet(reader->zone, number)
	                           : read_number_by_size(reader->zone, number);
}

/* The eight bytes "10:05:03". */
static inline bool read_clock_word(uint64_t word, int64_t *clock)
{
	uint64_t digits = word ^ load_little_64("00:00:00");
	/* Adding this sets the top bit of any byte that is too large, or that was no colon. */
	uint64_t limits = load_little_64("\x7d\x76\x7f\x7a\x76\x7f\x7a\x76");
	if ((digits | (digits + limits)) & EACH_BYTE(0x80))
		return false;
	uint64_t pairs = digits * 10 + (digits >> 8);
	unsigned hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;
	*clock = (hour * 3600 + minute * 60 + second) * SECOND;
	return hour < 24;
}

/* A point and at least one digit. */
static inline bool add_fraction(Text text, int64_t *clock)
{
	if (text.size < 2 || (text.bytes[0] != '.' && text.bytes[0] != ','))
		return false;
	size_t places = LESSER(text.size - 1, 6);
	unsigned digits = 0;
	for (size_t i = 1; i < text.size; i++) {
		if (!is_digit(text.bytes[i]))
			return false;
		if (i <= places)
			digits = digits * 10 + (text.bytes[i] - '0');
	}
	*clock += digits * powers_of_ten[6 - places];
	return true;
}

ALWAYS_INLINE bool read_clock(Text text, size_t clock_size, int64_t *clock)
{
	if (clock_size == 8)
		return text.size >= 8 && read_clock_word(load_little_64(text.bytes), clock) &&
		       (text.size == 8 || add_fraction(text_after(text, 8), clock));
	if (text.size != clock_size)
		return false;
	char padded[] = "00:00:00";
	if (clock_size)
		memcpy(padded, text.bytes, 5);
	return read_clock_word(load_little_64(padded), clock);
}

ALWAYS_INLINE bool recall(const Memo *memo, Text text, int64_t *time)
{
	size_t around = memo->before.size + memo->after.size;
	int64_t clock;
	if (!memo->before.bytes || text.size < around ||
	    !bytes_equal(text.bytes, memo->before.bytes, memo->before.size) ||
	    !bytes_equal(text.bytes + text.size - memo->after.size, memo->after.bytes,
	                 memo->after.size) ||
	    !read_clock((Text){text.bytes + memo->before.size, text.size - around}, memo->clock_size,
	                &clock))
		return false;
	*time = memo->midnight + clock;
	return true;
}

/* Whether any other clock in the text would move its time by just the difference. */
static bool day_is_even(const Zone *zone, const TimeFields *fields, Outcome outcome)
{
	if (fields->meridiem || fields->has_epoch || (zone && fields->abbreviation.size) ||
	    fields->date.year == 0 || fields->date.year == 9999)
		return false;
	if (!zone || outcome.reading != TIME_LOCAL)
		return true;
	int64_t days;
	return find_day(fields, &days) &&
	       zone_from_wall(zone, days * DAY + DAY - 1) - zone_from_wall(zone, days * DAY) == DAY - 1;
}

/* Not in the years at either end, where an offset could take the time out of range. */
static bool read_iso_day(Text text, int64_t *days)
{
	Date date;
	if (!take_iso_date(&text, &date) || date.year == 0 || date.year == 9999 || !date_exists(date))
		return false;
	*days = date_to_days(date);
	return true;
}

static void remember(Memo *memo, const Reader *reader, Text text, const TimeFields *fields,
                     Outcome outcome)
{
	*memo = (Memo){.before = text,
	               .after = {text.bytes, 0},
	               .midnight = outcome.time,
	               .reading = outcome.reading};
	Text span = fields->clock;
	size_t clock_size = span.size == 5 ? 5 : 8;
	int64_t clock, written;
	if (!span.size || !read_clock(span, clock_size, &clock) || !find_clock(fields, &written) ||
	    written != clock || !day_is_even(reader->zone, fields, outcome))
		return;
	Text after = text_between(span.bytes + span.size, text.bytes + text.size);
	if (is_digit(peek(after, 0)))
		return;
	*memo = (Memo){text_between(text.bytes, span.bytes), after, clock_size, outcome.time - clock,
	               .reading = outcome.reading};
	memo->any_date = !reader->pattern && (!reader->zone || fields->has_offset) &&
	                 memo->before.size == ISO_DATE_SIZE + 1 && read_iso_day(text, &memo->days);
}

/* For rows that are in no order: moves the memo to the text's date. */
static bool change_date(Memo *memo, Text text)
{
	int64_t days;
	if (!memo->any_date || peek(text, ISO_DATE_SIZE) != memo->before.bytes[ISO_DATE_SIZE] ||
	    !read_iso_day(text, &days))
		return false;
	memo->before.bytes = text.bytes;
	memo->midnight += (days - memo->days) * DAY;
	memo->days = days;
	return true;
}

static bool is_time_of_day(Text text)
{
	size_t colon = peek(text, 1) == ':' ? 1 : 2;
	for (size_t i = 0; i < text.size; i++)
		if (i == colon ? text.bytes[i] != ':' : !strchr("0123456789:.", text.bytes[i]))
			return false;
	return text.size > colon + 2;
}

static const char *mismatch_complaint(const Reader *reader, Text text)
{
	if (reader->pattern)
		return "does not match --time-format";
	if (reader->unit || reader->spreadsheet)
		return "is not a number, as --time-format says it is";
	if (is_time_of_day(text))
		return "has no date; add one, as in -t \"concat(date, ' ', time)\"";
	const char *complaint = day_month_complaint(text);
	return complaint ? complaint
	                 : "is not a time in a known form; describe it with --time-format, as in "
	                   "'%d/%m/%Y %H:%M:%S'";
}

static bool find_fields(const Reader *reader, Text text, TimeFields *fields)
{
	if (!reader->pattern)
		return !reader->unit && !reader->spreadsheet && match_time_forms(text, fields);
	*fields = no_time_fields();
	return take_time_pattern(&text, reader->pattern, fields) && !text.size;
}

/* The memo may be NULL. */
static Outcome read_text(const Reader *reader, Text whole, Memo *memo)
{
	Value number;
	/* Few numbers have a minus where ISO 8601 has its second, so most times skip this. */
	if (!reader->pattern && (peek(whole, 4) != '-' || peek(whole, 7) != '-') &&
	    number_parse(whole, &number) == READ_OK)
		return read_number(reader, number);
	Text text = text_trim(whole);
	TimeFields fields;
	if (!text.size || !find_fields(reader, text, &fields))
		return text_means_absent(text) ? (Outcome){.reading = TIME_ABSENT}
		                               : refuse(mismatch_complaint(reader, text));
	Outcome outcome = resolve_fields(reader->zone, &fields);
	if (memo && outcome.reading != TIME_BAD)
		remember(memo, reader, whole, &fields, outcome);
	return outcome;
}

static Outcome read_value(const Reader *reader, Value value, Memo *memo)
{
	if (value_has_bytes(value))
		return read_text(reader, value_bytes(value), memo);
	if (value_is_number(value) && !reader->pattern)
		return read_number(reader, value);
	if (value_is_number(value)) {
		char text[NUMBER_TEXT_SIZE];
		return read_text(reader, text_between(text, number_format(text, value)), NULL);
	}
	if (value.type == VALUE_TIME)
		return within_range(TIME_ABSOLUTE, value.integer);
	if (value.type == VALUE_DATE)
		return within_range(TIME_LOCAL, zone_from_wall(reader->zone, value.integer * DAY));
	return (Outcome){.reading = value_is_null(value) ? TIME_ABSENT : TIME_BAD};
}

TimeReading time_read(const TimeParser *parser, Value value, int64_t *time)
{
	Reader reader = reader_for(parser);
	Outcome outcome = read_value(&reader, value, NULL);
	*time = outcome.time;
	return outcome.reading;
}

/* Returns how many of the values, from the first on, fit the stencil. */
static size_t read_run(Stencil stencil, int64_t midnight, const Value *values, size_t count,
                       Value *times)
{
	size_t i = 0;
	for (int64_t clock; i < count && value_has_bytes(values[i]) &&
	                    stencil_read(&stencil, value_bytes(values[i]), &clock);
	     i++)
		times[i] = value_time(midnight + clock);
	return i;
}

unsigned time_read_column(const TimeParser *parser, const Value *values, size_t count, Value *times,
                          uint8_t *readings)
{
	Reader reader = reader_for(parser);
	Memo memo = {0};
	Stencil stencil = {0};
	unsigned seen = 0;
	for (size_t i = 0; i < count; i++) {
		int64_t time;
		Text text = value_bytes(values[i]);
		if (value_has_bytes(values[i]) && recall(&memo, text, &time)) {
			/* A second time of one day suggests many more. */
			if (!stencil.size)
				stencil = stencil_cut(text, (Text){text.bytes + memo.before.size,
				                                   text.size - memo.before.size - memo.after.size});
			times[i] = value_time(time);
			size_t run =
				read_run(stencil, memo.midnight, values + i + 1, count - i - 1, times + i + 1);
			memset(readings + i, memo.reading, run + 1);
			i += run;
			continue;
		}
		stencil.size = 0;
		Outcome outcome;
		if (value_has_bytes(values[i]) && change_date(&memo, text) && recall(&memo, text, &time))
			outcome = (Outcome){.reading = memo.reading, .time = time};
		else
			outcome = read_value(&reader, values[i], &memo);
		times[i] = outcome.reading < TIME_ABSENT ? value_time(outcome.time) : value_null();
		readings[i] = outcome.reading;
		seen |= 1U << outcome.reading;
	}
	return seen;
}

const char *time_complaint(const TimeParser *parser, Text text)
{
	Reader reader = reader_for(parser);
	Outcome outcome = read_text(&reader, text, NULL);
	if (outcome.reading == TIME_YEARLESS)
		return "has no year";
	return outcome.complaint ? outcome.complaint : "is not a time";
}
