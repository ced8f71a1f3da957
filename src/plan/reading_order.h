#ifndef WEIR_PLAN_READING_ORDER_H
#define WEIR_PLAN_READING_ORDER_H

#include "plan/plan.h"

/* Whether it joins two inputs in one micro-batch, with the same result whichever is read first. */
bool plan_has_free_reading_order(const Plan *plan);

#endif
