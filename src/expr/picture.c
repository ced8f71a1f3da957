#include "expr/picture.h"

#include <ctype.h>

#include "expr/date.h"
#include "expr/sql_time.h"

/* How many times a letter may be repeated; 0 if it means nothing. */
static int longest_run(char letter)
{
	static const char letters[] = "GyMLdDEFQqahHkKmsSVzOXxZ";
	static const char longest[] = "464423414412222229244555";
	const char *found = strchr(letters, letter);
	return found ? longest[found - letters] - '0' : 0;
}

static void add_text(Arena *arena, Picture *picture, Text text)
{
	ARENA_PUSH(arena, picture->fields, picture->count)->text = text;
}

/* From after the opening quote. Two quotes, inside or alone, stand for one. */
static bool take_quoted(Arena *arena, Text *pattern, Picture *picture)
{
	if (take_byte(pattern, '\'')) {
		add_text(arena, picture, text_of("'"));
		return true;
	}
	for (const char *close; (close = memchr(pattern->bytes, '\'', pattern->size));) {
		Text text = text_between(pattern->bytes, close);
		*pattern = text_after(*pattern, text.size + 1);
		bool doubled = take_byte(pattern, '\'');
		add_text(arena, picture, (Text){text.bytes, text.size + doubled});
		if (!doubled)
			return true;
	}
	return false;
}

const char *picture_compile(Arena *arena, Text pattern, Picture *picture)
{
	*picture = (Picture){0};
	for (int depth = 0; pattern.size;) {
		Text text = {pattern.bytes, 1};
		char letter = *text.bytes;
		pattern = text_after(pattern, 1);
		depth += (letter == '[') - (letter == ']');
		if (depth < 0 || depth > NESTING_LIMIT)
			return "the pattern's square brackets do not pair up";
		if (letter == '%' && pattern.size && isalpha((unsigned char)*pattern.bytes))
			return "patterns are Spark's, not strftime's: 'yyyy-MM-dd HH:mm:ss'";
		if (letter == '\'') {
			if (!take_quoted(arena, &pattern, picture))
				return "a quote in the pattern is never closed";
		} else if (letter == '[' || letter == ']' || isalpha((unsigned char)letter)) {
			PictureField *field = ARENA_PUSH(arena, picture->fields, picture->count);
			*field = (PictureField){letter, .count = 1};
			while (isalpha(letter) && take_byte(&pattern, letter))
				field->count++;
			if (isalpha(letter) && field->count > longest_run(letter))
				return arena_printf(
					arena, "%.*s means nothing in a pattern such as \"yyyy-MM-dd'T'HH:mm:ss\"",
					LESSER(field->count, 10), text.bytes);
		} else {
			add_text(arena, picture, text);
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

static void add_offset(Buffer *out, PictureField field, int64_t offset)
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

typedef struct Moment {
	Date date;
	int64_t days;
	int64_t clock; /* since midnight */
} Moment;

static int64_t number_of_field(PictureField field, const Moment *moment)
{
	int64_t hour = moment->clock / HOUR, nanos = moment->clock % SECOND * 1000;
	switch (field.letter) {
	case 'y':
		return field.count == 2 ? moment->date.year % 100 : moment->date.year;
	case 'M':
	case 'L':
		return moment->date.month;
	case 'd':
		return moment->date.day;
	case 'D':
		return day_of_year(moment->days);
	case 'F':
		return (moment->date.day - 1) % 7 + 1;
	case 'H':
		return hour;
	case 'h':
		return (hour + 11) % 12 + 1;
	case 'k':
		return (hour + 23) % 24 + 1;
	case 'K':
		return hour % 12;
	case 'm':
		return moment->clock % HOUR / MINUTE;
	case 's':
		return moment->clock % MINUTE / SECOND;
	case 'S':
		for (int i = field.count; i < 9; i++)
			nanos /= 10;
		return nanos;
	default:
		return (moment->date.month + 2) / 3;
	}
}

static void add_field(Buffer *out, PictureField field, const Moment *moment)
{
	static const char *const quarters[] = {"1st", "2nd", "3rd", "4th"};
	int quarter = (moment->date.month - 1) / 3;
	if (field.letter == 'E')
		buffer_add(out, name_in_style(day_names[weekday_of(moment->days)], field.count));
	else if (field.letter == 'a')
		buffer_add_string(out, moment->clock < 12 * HOUR ? "AM" : "PM");
	else if (field.letter == 'G')
		buffer_add_string(out, field.count == 4 ? "Anno Domini" : "AD");
	else if (field.count > 2 && strchr("ML", field.letter))
		buffer_add(out, name_in_style(month_names[moment->date.month - 1], field.count));
	else if (field.count == 3 && strchr("Qq", field.letter))
		buffer_printf(out, "Q%d", quarter + 1);
	else if (field.count == 4 && strchr("Qq", field.letter))
		buffer_printf(out, "%s quarter", quarters[quarter]);
	else
		add_number(out, number_of_field(field, moment), field.count);
}

void picture_write(Buffer *out, Picture picture, int64_t time, const Zone *zone)
{
	int64_t wall = zone_to_wall(zone, time), days = floor_divide(wall, DAY);
	Moment moment = {date_from_days(days), days, wall - days * DAY};
	for (size_t i = 0; i < picture.count; i++) {
		PictureField field = picture.fields[i];
		if (!isalpha(field.letter))
			buffer_add(out, field.text);
		else if (field.letter == 'V' || field.letter == 'z')
			buffer_add_string(out, zone_name(zone));
		else if (strchr("OXxZ", field.letter))
			add_offset(out, field, wall - time);
		else
			add_field(out, field, &moment);
	}
}

/* What has been read so far, and what is left. */
typedef struct Progress {
	Text text;
	Date date;
	int day_of_year; /* 0 if not given */
	int weekday;     /* read, but not checked */
	int hour, minute, second;
	int afternoon;
	int64_t micros;
	const Zone *zone;
	int64_t offset;
} Progress;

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

static bool take_number(Text *text, PictureField field, size_t digits, int least, int most,
                        int *number)
{
	return take_digits(text, field.count, GREATER(digits, (size_t)field.count), number) &&
	       *number >= least && *number <= most;
}

/* Any of the ways to write an offset is taken for any of the letters. */
static bool take_offset(Progress *progress)
{
	Text *text = &progress->text;
	progress->zone = NULL;
	bool named = take_text(text, text_of("Z")) || take_text(text, text_of("GMT"));
	int sign = take_byte(text, '-') ? -1 : take_byte(text, '+'), hours, minutes = 0;
	if (sign == 0 || !take_digits(text, named ? 1 : 2, 2, &hours))
		return sign == 0 && named;
	Text rest = *text;
	take_byte(&rest, ':');
	if (take_digits(&rest, 2, 2, &minutes))
		*text = rest;
	progress->offset = sign * (hours * HOUR + minutes * MINUTE);
	return hours <= 18 && minutes < 60;
}

static bool take_zone(Call *call, Progress *progress)
{
	Text name = {progress->text.bytes, 0};
	while (name.size < progress->text.size && !strchr(" ,)]", name.bytes[name.size]))
		name.size++;
	progress->text = text_after(progress->text, name.size);
	return call_zone(call, name, &progress->zone);
}

static bool take_date_field(PictureField field, Progress *progress)
{
	Text *text = &progress->text;
	Date *date = &progress->date;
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
		return take_number(text, field, 3, 1, 366, &progress->day_of_year);
	case 'E':
		return take_name(text, day_names, 7, field.count, &progress->weekday);
	default:
		return field.letter == 'G' && take_text(text, text_of("AD"));
	}
}

static bool take_field(Call *call, PictureField field, Progress *progress)
{
	Text *text = &progress->text, before = *text;
	int hours = field.letter == 'h' || field.letter == 'K' ? 12 : 24;
	bool from_one = field.letter == 'h' || field.letter == 'k', taken;
	switch (field.letter) {
	case '\0':
		return take_text(text, field.text);
	case 'H':
	case 'h':
	case 'K':
	case 'k':
		taken = take_number(text, field, 2, from_one, hours - 1 + from_one, &progress->hour);
		progress->hour %= hours;
		return taken;
	case 'a':
		progress->afternoon = take_text(text, text_of("PM"));
		return progress->afternoon || take_text(text, text_of("AM"));
	case 'm':
		return take_number(text, field, 2, 0, 59, &progress->minute);
	case 's':
		return take_number(text, field, 2, 0, 59, &progress->second);
	case 'S':
		progress->micros = take_sql_fraction(text, field.count);
		return text->size < before.size;
	case 'V':
	case 'z':
		return take_zone(call, progress);
	default:
		return strchr("OXxZ", field.letter) ? take_offset(progress)
		                                    : take_date_field(field, progress);
	}
}

/* Goes on to the end of the section that *at is in, even after a field has failed. */
static bool take_section(Call *call, Picture picture, size_t *at, Progress *progress)
{
	bool taken = true;
	while (*at < picture.count) {
		PictureField field = picture.fields[(*at)++];
		if (field.letter == ']')
			break;
		Progress attempt = *progress;
		if (field.letter != '[')
			taken = taken && take_field(call, field, progress);
		else if (take_section(call, picture, at, &attempt))
			*progress = attempt;
	}
	return taken;
}

bool picture_read(Call *call, Picture picture, Text text, int64_t *time)
{
	Progress read = {text, {1970, 1, 1}, .zone = call->zone};
	size_t at = 0;
	if (!take_section(call, picture, &at, &read) || read.text.size || !date_is_valid(read.date))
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
