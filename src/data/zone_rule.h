/* The rule that ends a zone's file and holds for ever after: CET-1CEST,M3.5.0,M10.5.0/3. */
#ifndef WEIR_DATA_ZONE_RULE_H
#define WEIR_DATA_ZONE_RULE_H

#include "base/text.h"

/* When in each year the clocks change. */
typedef struct ClockChange {
	enum {
		ON_WEEKDAY_OF_MONTH, /* week 5 is the last */
		ON_DAY_OF_COMMON_YEAR,
		ON_DAY_OF_YEAR,
	} kind;
	int month, week, day;
	int64_t clock; /* as it shows before the change */
} ClockChange;

typedef struct ZoneRule {
	int64_t standard, summer; /* offsets, equal if the clocks never change */
	ClockChange start, end;
} ZoneRule;

bool zone_rule_parse(Text text, ZoneRule *rule);
int64_t zone_rule_offset(const ZoneRule *rule, int64_t time);

#endif
