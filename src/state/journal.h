/*
 * What has happened since the last save. An event, such as a row's arrival or a key's removal, is
 * written down at once; a thing that may change again is only listed. A zeroed Journal is empty.
 */
#ifndef WEIR_STATE_JOURNAL_H
#define WEIR_STATE_JOURNAL_H

#include "base/memory.h"
#include "base/pack.h"

/* The first member of a thing that is listed when it changes. */
typedef struct Tracked {
	uint32_t position : 31; /* in the list, from 1 */
	uint32_t saved : 1;     /* the checkpoint holds it, so its removal needs a record */
} Tracked;

typedef struct Journal {
	Buffer records; /* each after its size */
	size_t record_count;
	size_t start; /* of the record being written */
	Tracked **changed;
	size_t changed_count, capacity;
} Journal;

/* What is added to the buffer between the two is one record. */
Buffer *journal_begin(Journal *journal);
void journal_end(Journal *journal);

/* Each leaves no records. */
void journal_put_records(Journal *journal, RecordSink sink);
void journal_drop_records(Journal *journal);

void journal_list(Journal *journal, Tracked *thing);

/* Takes a thing off the list. Returns whether the checkpoint holds it, and forgets that too. */
bool journal_unlist(Journal *journal, Tracked *thing);

/* Empties the list. */
void journal_mark_saved(Journal *journal);

void journal_free(Journal *journal);

#endif
