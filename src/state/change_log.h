/*
 * What has changed since the last save. An event, such as a row's arrival or a key's removal, is
 * written as a record at once. An item that may change again is only listed, and its record is
 * written at the save. A zeroed ChangeLog is empty.
 */
#ifndef WEIR_STATE_CHANGE_LOG_H
#define WEIR_STATE_CHANGE_LOG_H

#include "util/memory.h"
#include "util/pack.h"

/* The first member of an item that is listed when it changes. */
typedef struct Tracked {
	uint32_t position : 31; /* in the list, from 1 */
	uint32_t saved : 1;     /* the checkpoint holds it, so its removal needs a record */
} Tracked;

typedef struct ChangeLog {
	Buffer records; /* each follows its 32-bit size */
	size_t record_count;
	size_t start; /* of the record being written */
	Tracked **changed;
	size_t changed_count, capacity;
	bool has_gap; /* its owner has left some change out, so the next save must be of everything */
} ChangeLog;

/* A record is whatever the caller adds to the buffer between these two calls. */
Buffer *change_log_begin(ChangeLog *log);
void change_log_end(ChangeLog *log);

/* Both empty the buffer of records. */
void change_log_put_records(ChangeLog *log, RecordSink sink);
void change_log_drop_records(ChangeLog *log);

/* Adds an item to the list of changed ones, unless it is there already. */
void change_log_list(ChangeLog *log, Tracked *item);

/* Takes an item off the list and resets it. Returns whether the checkpoint holds it. */
bool change_log_unlist(ChangeLog *log, Tracked *item);

/* Notes that the checkpoint now holds every listed item, and empties the list. */
void change_log_mark_saved(ChangeLog *log);

void change_log_free(ChangeLog *log);

#endif
