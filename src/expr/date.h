/* The days of the week and of the year. */
#ifndef WEIR_EXPR_DATE_H
#define WEIR_EXPR_DATE_H

#include "data/calendar.h"

extern const char *const day_names[7]; /* from Monday */
extern const char *const month_names[12];

/* 0 for Monday. */
static inline int weekday_of(int64_t days)
{
	return (int)(days + 3 - floor_divide(days + 3, 7) * 7);
}

static inline int day_of_year(int64_t days)
{
	return (int)(days - date_to_days((Date){date_from_days(days).year, 1, 1})) + 1;
}

#endif
