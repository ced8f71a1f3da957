/* Says what a changed file is, by rules 2 to 5 at the top of identity.c. It changes no position. */
#ifndef WEIR_SOURCE_FILE_JUDGE_H
#define WEIR_SOURCE_FILE_JUDGE_H

#include "source/file/matcher.h"

enum {
	EQUAL_FINGERPRINTS_TRIED = 64 /* besides those of the file's own name or inode */
};

typedef struct Judge {
	const TrackedFiles *tracked_files;
	const SourceOptions *options;
	FileMatcher matcher;

	/* The caller adds to these as it gives tracked files their holders. */
	TrackedFileList lost;   /* those whose files have no name any more */
	TrackedFileList copies; /* those whose files are skipped as copies */

	TrackedFileList relatives; /* of the latest candidate: by inode, by name, or as its original */
	TrackedFileList found;
} Judge;

/* What a candidate turns out to be. With none of these, it is new. */
typedef struct Verdict {
	TrackedFile *resumes;
	const TrackedFile *copies;
	const TrackedFile *resembles; /* it is new, or is this one cut short or being rewritten */
	bool is_doubtful;             /* the content's own file may yet turn up in this listing */
} Verdict;

bool judge_file(Judge *judge, TrackedFile *candidate, Verdict *verdict);

/* For the file just judged new: whether cp or gunzip may still be filling it with known lines. */
bool judge_expects_rewrite(Judge *judge, const TrackedFile *candidate, const Verdict *verdict);

void judge_free(Judge *judge);

#endif
