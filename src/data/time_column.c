/*
 * Neighbouring rows nearly always differ only in their clock, so a column of times is read by
 * remembering the text on either side of the last clock that was parsed in full. While that stays
 * the same, whatever the form, only the clock is converted.
 */
#include "data/number.h"
#include "data/time_reader.h"
#include "data/time_stencil.h"

/* The last text that was read in full. */
typedef struct Memo {
	Text before, after; /* its clock; with no clock to vary, `before` is all of it */
	size_t clock_size;  /* 0, 5, or 8 and then any fraction */
	int64_t midnight;   /* the time less the clock */
	TimeReading reading;
	bool any_date; /* it starts with an ISO date, and its offset would hold for any other */
	int64_t days;  /* of that date */
} Memo;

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
static bool day_is_even(const Zone *zone, const TimeFields *fields, TimeOutcome outcome)
{
	if (fields->meridiem || fields->has_epoch || (zone && fields->abbreviation.size) ||
	    fields->date.year == 0 || fields->date.year == 9999)
		return false;
	if (!zone || outcome.reading != TIME_LOCAL)
		return true;
	int64_t days;
	return time_fields_day(fields, &days) &&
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

static void remember(Memo *memo, const TimeReader *reader, Text text, const TimeFields *fields,
                     TimeOutcome outcome)
{
	*memo = (Memo){.before = text,
	               .after = {text.bytes, 0},
	               .midnight = outcome.time,
	               .reading = outcome.reading};
	Text span = fields->clock;
	size_t clock_size = span.size == 5 ? 5 : 8;
	int64_t clock, written;
	if (!span.size || !read_clock(span, clock_size, &clock) ||
	    !time_fields_clock(fields, &written) || written != clock ||
	    !day_is_even(reader->zone, fields, outcome))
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
	TimeReader reader = time_reader_for(parser);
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
		TimeOutcome outcome;
		TimeFields fields;
		if (value_has_bytes(values[i]) && change_date(&memo, text) && recall(&memo, text, &time))
			outcome = (TimeOutcome){.reading = memo.reading, .time = time};
		else
			outcome = time_reader_read(&reader, values[i], &fields);
		if (outcome.has_fields && value_has_bytes(values[i]))
			remember(&memo, &reader, text, &fields, outcome);
		times[i] = outcome.reading < TIME_ABSENT ? value_time(outcome.time) : value_null();
		readings[i] = outcome.reading;
		seen |= 1U << outcome.reading;
	}
	return seen;
}
