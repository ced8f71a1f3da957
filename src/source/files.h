/* What the two halves of the file source share: files_look.c finds work, and files.c reads it. */
#ifndef WEIR_SOURCE_FILES_H
#define WEIR_SOURCE_FILES_H

#include "source/connector.h"
#include "source/cursor.h"
#include "source/follower.h"

typedef struct Files {
	Source source;
	const SourceOptions *options;
	Search search; /* with no patterns, it is standard input */
	Arena arena;
	bool tracks; /* it may come to the same content again, and must know it */
	Follower follower;
	Listing listing;
	Cursors cursors;
	bool has_looked;

	Cursors queue; /* it does not own them */
	size_t current;
	bool has_begun;        /* on the current cursor... */
	uint64_t next;         /* ...where its next chunk starts */
	atomic_bool disturbed; /* a file changed under us, so the queue is out of date */
} Files;

bool files_refresh(Source *source, Error *error);

/* Names each file whose last line is unfinished, unless that has been said. */
void files_warn_of_waiting(Files *files);

#endif
