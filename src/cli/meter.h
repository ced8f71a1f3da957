/* The progress bar: one line on standard error, drawn only where nothing else can run into it. */
#ifndef WEIR_CLI_METER_H
#define WEIR_CLI_METER_H

#include <pthread.h>

#include "engine/engine.h"

typedef struct Meter {
	Observer observer; /* for the engine */
	Log log;           /* for the engine too: a warning takes the bar away first */
	pthread_mutex_t lock;
	bool wanted, drawn;
	int64_t started, draw_at;
} Meter;

void meter_start(Meter *meter, bool quiet);

/* Leaves the line empty. */
void meter_finish(Meter *meter);

#endif
