/*
 * Days are counted in eras of 400 years, and years from 1 March, which puts the leap day last and
 * makes every five months 153 days long.
 */
#include "types/time/calendar.h"

#include "types/digits.h"
#include "types/number.h"

enum {
	DAYS_IN_ERA = 146097,
	DAYS_BEFORE_1970 = 719468 /* from 1 March of the year 0 */
};

const char *const month_names[] = {"January",   "February", "March",    "April",
                                   "May",       "June",     "July",     "August",
                                   "September", "October",  "November", "December"};

int days_in_month(int year, int month)
{
	static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

bool date_exists(Date date)
{
	return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
	       date.day <= days_in_month(date.year, date.month);
}

static unsigned days_before_year(unsigned year_of_era)
{
	return year_of_era * 365 + year_of_era / 4 - year_of_era / 100;
}

static unsigned days_before_month(unsigned months_from_march)
{
	return (153 * months_from_march + 2) / 5;
}

int64_t date_to_days(Date date)
{
	bool early = date.month <= 2;
	int64_t year = (int64_t)date.year - early;
	int64_t era = floor_divide(year, 400);
	return era * DAYS_IN_ERA + days_before_year(year - era * 400) +
	       days_before_month(date.month + (early ? 9 : -3)) + date.day - 1 - DAYS_BEFORE_1970;
}

Date date_from_days(int64_t days)
{
	int64_t era = floor_divide(days + DAYS_BEFORE_1970, DAYS_IN_ERA);
	unsigned day = days + DAYS_BEFORE_1970 - era * DAYS_IN_ERA;
	unsigned year = (day - day / 1460 + day / 36524 - day / (DAYS_IN_ERA - 1)) / 365;
	day -= days_before_year(year);
	unsigned month = (5 * day + 2) / 153;
	bool early = month >= 10;
	return (Date){(int)(era * 400 + year + early), (int)month + (early ? -9 : 3),
	              (int)(day - days_before_month(month)) + 1};
}

int weekday_from_days(int64_t days)
{
	return (int)((days % 7 + 11) % 7);
}

static char *put_field(char *to, char before, unsigned number)
{
	*to = before;
	return put_digits(to + 1, number, 2);
}

char *date_format(char *to, int64_t days)
{
	Date date = date_from_days(days);
	/* The edge of a window can lie outside the four-digit years. */
	to = date.year >= 0 && date.year <= 9999 ? put_digits(to, date.year, 4)
	                                         : integer_format(to, date.year);
	return put_field(put_field(to, '-', date.month), '-', date.day);
}

static char *put_offset(char *to, int64_t offset)
{
	unsigned seconds = llabs(offset) / SECOND;
	to = put_field(to, offset < 0 ? '-' : '+', seconds / 3600);
	to = put_field(to, ':', seconds / 60 % 60);
	return seconds % 60 ? put_field(to, ':', seconds % 60) : to;
}

/* Neighbouring times are mostly of one day, so each thread keeps the last that it wrote. */
static inline char *put_day(char *to, int64_t days)
{
	static _Thread_local struct {
		int64_t days;
		size_t size;
		char text[TIME_TEXT_SIZE];
	} last;
	if (days != last.days || !last.size) {
		last.days = days;
		last.size = (size_t)(date_format(last.text, days) - last.text);
	}
	memcpy(to, last.text, 16);
	return to + last.size;
}

static inline char *put_time(char *to, int64_t time, const Zone *zone, bool all_decimals)
{
	int64_t wall = zone ? zone_to_wall(zone, time) : time;
	int64_t days = floor_divide(wall, DAY);
	uint64_t clock = (uint64_t)wall - (uint64_t)days * DAY;
	unsigned seconds = clock / SECOND, micros = clock % SECOND;
	to = put_field(put_day(to, days), 'T', seconds / 3600);
	to = put_field(put_field(to, ':', seconds / 60 % 60), ':', seconds % 60);
	if (micros || all_decimals) {
		*to++ = '.';
		to = micros % 1000 || all_decimals ? put_digits(to, micros, 6)
		                                   : put_digits(to, micros / 1000, 3);
	}
	if (zone)
		return put_offset(to, wall - time);
	*to = 'Z';
	return to + 1;
}

char *time_format(char *to, int64_t time, const Zone *zone)
{
	return put_time(to, time, zone, false);
}

char *time_format_micros(char *to, int64_t time, const Zone *zone)
{
	return put_time(to, time, zone, true);
}
