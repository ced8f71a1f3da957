/* When a live plan's table is redrawn, and the line under it. */
#ifndef WEIR_ENGINE_OUTLET_LIVE_H
#define WEIR_ENGINE_OUTLET_LIVE_H

#include "engine/engine.h"
#include "format/sheet.h"
#include "sink/screen.h"

typedef struct LiveView {
	Screen *screen;
	const WriterMethods *format;
	Sheet *sheet;
	int64_t drawn_at;
	int64_t sampled_at; /* the rate is measured from here */
	uint64_t sampled_rows;
	double rate;
	Buffer table, status;
} LiveView;

void live_init(LiveView *view, const WriterMethods *format, Sheet *sheet, Log *log);
void live_free(LiveView *view);

/* Sets *again to the steady time at which the screen will be stale, or TIME_MAX. */
bool live_show(LiveView *view, const Status *status, int64_t *again, Error *error);

/* Leaves the whole of the last table. */
bool live_finish(LiveView *view, Error *error);

#endif
