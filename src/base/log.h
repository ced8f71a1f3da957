/* Messages for the user, on standard error. */
#ifndef WEIR_BASE_LOG_H
#define WEIR_BASE_LOG_H

#include "base/error.h"

typedef struct Log {
	bool quiet;
	/* When set, it gets each line in place of standard error: a live screen owns the terminal. */
	void (*divert)(void *context, const char *line);
	void *context;
} Log;

/* Each writes "weir: MESSAGE" as one line, with control characters made visible. */
void log_warning(const Log *log, const char *format, ...) PRINTF_LIKE(2);
void log_error(const Error *error);

#endif
