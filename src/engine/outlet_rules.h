/* What the output flags add up to. */
#ifndef WEIR_ENGINE_OUTLET_RULES_H
#define WEIR_ENGINE_OUTLET_RULES_H

#include "format/writer.h"
#include "plan/plan.h"

const SinkMethods *output_sink(const OutputQuery *output);
const WriterMethods *output_format(const Plan *plan, Error *error);
Effect output_effect(const Plan *plan);

/* Sets the layout's columns for charts, as if there were no --batch-column. */
void output_chart_columns(const Plan *plan, Layout *layout);

#endif
