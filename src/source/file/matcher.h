/*
 * Compares the bytes of a file with the fingerprints of the tracked files; judge.c says what a
 * match means. The candidate is a temporary TrackedFile for the file that is being identified.
 */
#ifndef WEIR_SOURCE_FILE_MATCHER_H
#define WEIR_SOURCE_FILE_MATCHER_H

#include "source/file/index.h"

typedef struct FingerprintMatch {
	uint64_t size;
	uint64_t key; /* fingerprint_key */
} FingerprintMatch;

typedef struct FileMatcher {
	const SourceOptions *options;
	TrackedFileIndex index;
	FingerprintMatch *fingerprints; /* that the latest candidate starts with, largest first */
	size_t fingerprint_count, fingerprint_capacity;
	TrackedFileList sizes;
	Buffer scratch;
	bool raced; /* a file changed as it was compared */
	Error *error;
} FileMatcher;

void matcher_free(FileMatcher *matcher);

/*
 * Finds the candidate's head, samples and reach, and the fingerprints that it starts with, in one
 * pass. If it `may_leave_open`, it stops at the head of an archive that begins as no other file.
 */
bool matcher_survey(FileMatcher *matcher, TrackedFile *candidate, bool may_leave_open);

/* Whether the candidate starts with all that the tracked file's holder holds. */
bool matcher_extends(FileMatcher *matcher, TrackedFile *candidate, const TrackedFile *tracked,
                     bool *extends);

/* Whether the tracked file's holder starts with all that the candidate holds. */
bool matcher_lies_within(FileMatcher *matcher, const TrackedFile *candidate,
                         const TrackedFile *tracked, bool *within);

/*
 * For a tracked file with no holder: whether the candidate is shorter, and alike as far as can be
 * told.
 */
bool matcher_seems_within(const TrackedFile *candidate, const TrackedFile *tracked);

/*
 * Fails if the candidate would hold what the tracked file has read, but for where its header ends.
 */
bool matcher_check_header(FileMatcher *matcher, const TrackedFile *candidate,
                          const TrackedFile *tracked);

#endif
