/* Compiles a pattern into a list of fields, and formats or parses a time by that list. */
#include "expr/functions/datetime_pattern.h"

#include <ctype.h>

#include "expr/functions/date.h"
#include "expr/sql_time.h"

/* How many times a letter may be repeated; 0 if it means nothing. */
static int most_repeats(char letter)
{
	static const char letters[] = "GyMLdDEFQqahHkKmsSVzOXxZ";
	static const char longest[] = "464423414412222229244555";
	const char *found = strchr(letters, letter);
	return found ? longest[found - letters] - '0' : 0;
}

static int64_t grain_of(char letter)
{
	if (strchr("SOXxZ", letter))
		return 0;
	return letter == 's' ? SECOND : letter == 'm' ? MINUTE : strchr("ahHkK", letter) ? HOUR : DAY;
}

static void add_text(Arena *arena, DateTimePattern *pattern, Text text)
{
	ARENA_PUSH(arena, pattern->fields, pattern->count)->text = text;
}

/* From after the opening quote. Two quotes, inside or alone, stand for one. */
static bool take_quoted(Arena *arena, Text *source, DateTimePattern *pattern)
{
	if (take_byte(source, '\'')) {
		add_text(arena, pattern, text_of("'"));
		return true;
	}
	for (const char *close; (close = memchr(source->bytes, '\'', source->size));) {
		Text text = text_between(source->bytes, close);
		*source = text_after(*source, text.size + 1);
		bool doubled = take_byte(source, '\'');
		add_text(arena, pattern, (Text){text.bytes, text.size + doubled});
		if (!doubled)
			return true;
	}
	return false;
}

const char *datetime_pattern_compile(Arena *arena, Text source, DateTimePattern *pattern)
{
	*pattern = (DateTimePattern){.grain = DAY};
	for (int depth = 0; source.size;) {
		Text text = {source.bytes, 1};
		char letter = *text.bytes;
		source = text_after(source, 1);
		depth += (letter == '[') - (letter == ']');
		if (depth < 0 || depth > NESTING_LIMIT)
			return "the pattern's square brackets do not pair up";
		if (letter == '%' && source.size && isalpha((unsigned char)*source.bytes))
			return "patterns are Spark's, not strftime's: 'yyyy-MM-dd HH:mm:ss'";
		if (letter == '\'') {
			if (!take_quoted(arena, &source, pattern))
				return "a quote in the pattern is never closed";
		} else if (letter == '[' || letter == ']' || isalpha((unsigned char)letter)) {
			DateTimeField *field = ARENA_PUSH(arena, pattern->fields, pattern->count);
			*field = (DateTimeField){letter, .count = 1};
			pattern->grain = LESSER(pattern->grain, grain_of(letter));
			while (isalpha(letter) && take_byte(&source, letter))
				field->count++;
			if (isalpha(letter) && field->count > most_repeats(letter))
				return arena_printf(
					arena, "%.*s means nothing in a pattern such as \"yyyy-MM-dd'T'HH:mm:ss\"",
					LESSER(field->count, 10), text.bytes);
		} else {
			add_text(arena, pattern, text);
		}
	}
	return NULL;
}

static void add_number(Buffer *out, int64_t number, int width)
{
	char text[NUMBER_TEXT_SIZE];
	Text digits = text_between(text, integer_format(text, number));
	for (int i = (int)digits.size; i < width; i++)
		buffer_add_byte(out, '0');
	buffer_add(out, digits);
}

static Text name_in_style(const char *name, int count)
{
	return (Text){name, count == 4 ? strlen(name) : 3};
}

static void add_offset(Buffer *out, DateTimeField field, int64_t offset)
{
	bool named = field.letter == 'O' || (field.letter == 'Z' && field.count == 4);
	bool zulu = field.letter == 'X' || (field.letter == 'Z' && field.count == 5);
	bool colon =
		named || (field.letter == 'Z' ? field.count == 5 : field.count % 2 && field.count > 1);
	bool brief = field.count == 1 && field.letter != 'Z';
	int64_t minutes = llabs(offset) / MINUTE;
	buffer_add_string(out, named ? "GMT" : zulu && offset == 0 ? "Z" : "");
	if (offset == 0 && (named || zulu))
		return;
	buffer_add_byte(out, offset < 0 ? '-' : '+');
	add_number(out, minutes / 60, named && brief ? 1 : 2);
	if (brief && minutes % 60 == 0)
		return;
	buffer_add_string(out, colon ? ":" : "");
	add_number(out, minutes % 60, 2);
}

typedef struct LocalTime {
	Date date;
	int64_t days;
	int64_t clock; /* since midnight */
} LocalTime;

static int64_t number_of_field(DateTimeField field, const LocalTime *local)
{
	int64_t hour = local->clock / HOUR, nanos = local->clock % SECOND * 1000;
	switch (field.letter) {
	case 'y':
		return field.count == 2 ? local->date.year % 100 : local->date.year;
	case 'M':
	case 'L':
		return local->date.month;
	case 'd':
		return local->date.day;
	case 'D':
		return day_of_year(local->days);
	case 'F':
		return (local->date.day - 1) % 7 + 1;
	case 'H':
		return hour;
	case 'h':
		return (hour + 11) % 12 + 1;
	case 'k':
		return (hour + 23) % 24 + 1;
	case 'K':
		return hour % 12;
	case 'm':
		return local->clock % HOUR / MINUTE;
	case 's':
		return local->clock % MINUTE / SECOND;
	case 'S':
		for (int i = field.count; i < 9; i++)
			nanos /= 10;
		return nanos;
	default:
		return (local->date.month + 2) / 3;
	}
}

static void add_field(Buffer *out, DateTimeField field, const LocalTime *local)
{
	static const char *const quarters[] = {"1st", "2nd", "3rd", "4th"};
	int quarter = (local->date.month - 1) / 3;
	if (field.letter == 'E')
		buffer_add(out, name_in_style(day_names[weekday_of(local->days)], field.count));
	else if (field.letter == 'a')
		buffer_add_string(out, local->clock < 12 * HOUR ? "AM" : "PM");
	else if (field.letter == 'G')
		buffer_add_string(out, field.count == 4 ? "Anno Domini" : "AD");
	else if (field.count > 2 && strchr("ML", field.letter))
		buffer_add(out, name_in_style(month_names[local->date.month - 1], field.count));
	else if (field.count == 3 && strchr("Qq", field.letter))
		buffer_printf(out, "Q%d", quarter + 1);
	else if (field.count == 4 && strchr("Qq", field.letter))
		buffer_printf(out, "%s quarter", quarters[quarter]);
	else
		add_number(out, number_of_field(field, local), field.count);
}

void datetime_pattern_write(Buffer *out, DateTimePattern pattern, int64_t time, const Zone *zone)
{
	int64_t wall = zone_to_wall(zone, time), days = floor_divide(wall, DAY);
	LocalTime local = {date_from_days(days), days, wall - days * DAY};
	for (size_t i = 0; i < pattern.count; i++) {
		DateTimeField field = pattern.fields[i];
		if (!isalpha(field.letter))
			buffer_add(out, field.text);
		else if (field.letter == 'V' || field.letter == 'z')
			buffer_add_string(out, zone_name(zone));
		else if (strchr("OXxZ", field.letter))
			add_offset(out, field, wall - time);
		else
			add_field(out, field, &local);
	}
}

/* What has been read so far, and what is left. */
typedef struct ParseState {
	Text text;
	Date date;
	int day_of_year; /* 0 if not given */
	int weekday;     /* read, but not checked */
	int hour, minute, second;
	int afternoon;
	int64_t micros;
	const Zone *zone;
	int64_t offset;
} ParseState;

static bool take_text(Text *text, Text wanted)
{
	if (text->size < wanted.size ||
	    !text_equal_ignoring_case((Text){text->bytes, wanted.size}, wanted))
		return false;
	*text = text_after(*text, wanted.size);
	return true;
}

static bool take_name(Text *text, const char *const *names, int count, int style, int *index)
{
	for (*index = 0; *index < count; ++*index)
		if (take_text(text, name_in_style(names[*index], style)))
			return true;
	return false;
}

static bool take_number(Text *text, DateTimeField field, size_t digits, int least, int most,
                        int *number)
{
	return take_digits(text, field.count, GREATER(digits, (size_t)field.count), number) &&
	       *number >= least && *number <= most;
}

/* Any of the ways to write an offset is taken for any of the letters. */
static bool take_offset(ParseState *state)
{
	Text *text = &state->text;
	state->zone = NULL;
	bool named = take_text(text, text_of("Z")) || take_text(text, text_of("GMT"));
	int sign = take_byte(text, '-') ? -1 : take_byte(text, '+'), hours, minutes = 0;
	if (sign == 0 || !take_digits(text, named ? 1 : 2, 2, &hours))
		return sign == 0 && named;
	Text rest = *text;
	take_byte(&rest, ':');
	if (take_digits(&rest, 2, 2, &minutes))
		*text = rest;
	state->offset = sign * (hours * HOUR + minutes * MINUTE);
	return hours <= 18 && minutes < 60;
}

static bool take_zone(Call *call, ParseState *state)
{
	Text name = {state->text.bytes, 0};
	while (name.size < state->text.size && !strchr(" ,)]", name.bytes[name.size]))
		name.size++;
	state->text = text_after(state->text, name.size);
	return call_zone(call, name, &state->zone);
}

static bool take_date_field(DateTimeField field, ParseState *state)
{
	Text *text = &state->text;
	Date *date = &state->date;
	bool taken;
	switch (field.letter) {
	case 'y':
		taken = take_number(text, field, field.count == 2 ? 2 : 4, 0, 9999, &date->year);
		date->year += field.count == 2 ? 2000 : 0;
		return taken;
	case 'M':
	case 'L':
		if (field.count <= 2)
			return take_number(text, field, 2, 1, 12, &date->month);
		taken = take_name(text, month_names, 12, field.count, &date->month);
		date->month++;
		return taken;
	case 'd':
		return take_number(text, field, 2, 1, 31, &date->day);
	case 'D':
		return take_number(text, field, 3, 1, 366, &state->day_of_year);
	case 'E':
		return take_name(text, day_names, 7, field.count, &state->weekday);
	default:
		return field.letter == 'G' && take_text(text, text_of("AD"));
	}
}

static bool take_field(Call *call, DateTimeField field, ParseState *state)
{
	Text *text = &state->text, before = *text;
	int hours = field.letter == 'h' || field.letter == 'K' ? 12 : 24;
	bool from_one = field.letter == 'h' || field.letter == 'k', taken;
	switch (field.letter) {
	case '\0':
		return take_text(text, field.text);
	case 'H':
	case 'h':
	case 'K':
	case 'k':
		taken = take_number(text, field, 2, from_one, hours - 1 + from_one, &state->hour);
		state->hour %= hours;
		return taken;
	case 'a':
		state->afternoon = take_text(text, text_of("PM"));
		return state->afternoon || take_text(text, text_of("AM"));
	case 'm':
		return take_number(text, field, 2, 0, 59, &state->minute);
	case 's':
		return take_number(text, field, 2, 0, 59, &state->second);
	case 'S':
		state->micros = take_sql_fraction(text, field.count);
		return text->size < before.size;
	case 'V':
	case 'z':
		return take_zone(call, state);
	default:
		return strchr("OXxZ", field.letter) ? take_offset(state) : take_date_field(field, state);
	}
}

/*
 * Matches the fields up to the end of the [optional section] that *at is in. It advances *at to
 * there even after a field has failed.
 */
static bool take_section(Call *call, DateTimePattern pattern, size_t *at, ParseState *state)
{
	bool taken = true;
	while (*at < pattern.count) {
		DateTimeField field = pattern.fields[(*at)++];
		if (field.letter == ']')
			break;
		ParseState attempt = *state;
		if (field.letter != '[')
			taken = taken && take_field(call, field, state);
		else if (take_section(call, pattern, at, &attempt))
			*state = attempt;
	}
	return taken;
}

bool datetime_pattern_read(Call *call, DateTimePattern pattern, Text text, int64_t *time)
{
	ParseState read = {text, {1970, 1, 1}, .zone = call->zone};
	size_t at = 0;
	if (!take_section(call, pattern, &at, &read) || read.text.size || !date_is_valid(read.date))
		return false;
	int64_t days = date_to_days(read.date);
	if (read.day_of_year)
		days += read.day_of_year - day_of_year(days);
	if (date_from_days(days).year != read.date.year)
		return false;
	int hour = read.hour + (read.afternoon && read.hour < 12 ? 12 : 0);
	int64_t wall =
		days * DAY + hour * HOUR + read.minute * MINUTE + read.second * SECOND + read.micros;
	*time = zone_from_wall(read.zone, wall) - read.offset;
	return *time >= EARLIEST_TIME && *time <= LATEST_TIME;
}
