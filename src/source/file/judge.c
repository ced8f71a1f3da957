#include "source/file/judge.h"

#include "source/file/kinship.h"
#include "source/file/rotation.h"
#include "source/file/survey.h"
#include "util/clock.h"

/* A followed file that may be in the midst of being written again gets this long to go on. */
#define REWRITE_PAUSE (2 * SECOND)

static void find_relatives(Judge *judge, const FileEntry *file)
{
	TrackedFileList *relatives = &judge->relatives;
	relatives->count = 0;
	index_find_file(&judge->matcher.index, file, relatives);
	if (!judge->options->identity_by_name)
		index_find_originals(&judge->matcher.index, file->path, relatives);
}

/* Whether rotation gives this name to a log that is among the candidate's relatives. */
static bool is_generation(const Judge *judge, const char *name)
{
	for (size_t i = 0; i < judge->relatives.count; i++)
		if (is_generation_of(name, judge->relatives.items[i]->name))
			return true;
	return false;
}

/* A generation that has expired does not come back longer, or under another number. */
static bool has_expired(const Judge *judge, const TrackedFile *candidate,
                        const TrackedFile *tracked)
{
	return tracked->missed_at && tracked->stream.modified &&
	       candidate->stream.modified > tracked->stream.modified &&
	       (candidate->reach.size > tracked->fingerprint.size ||
	        is_renumbering_of(candidate->name, tracked->name)) &&
	       tracked->file_id != file_entry_id(candidate->reader.file) &&
	       is_generation(judge, tracked->name);
}

/*
 * Of the tracked files with this fingerprint, the closest in kinship that the candidate may resume.
 */
static TrackedFile *closest_with_fingerprint(Judge *judge, const TrackedFile *candidate,
                                             FingerprintMatch fingerprint)
{
	TrackedFileList *found = &judge->found;
	found->count = 0;
	for (size_t i = 0; i < judge->relatives.count; i++) {
		TrackedFile *tracked = judge->relatives.items[i];
		if (!tracked->holder && tracked->fingerprint.size == fingerprint.size &&
		    tracked_file_fingerprint_key(tracked) == fingerprint.key)
			tracked_file_list_add(found, tracked);
	}
	TrackedFileIndex *index = &judge->matcher.index;
	index_find_fingerprint(index, named_fingerprint_key(fingerprint.key, candidate->name),
	                       EQUAL_FINGERPRINTS_TRIED, found);
	index_find_fingerprint(index, fingerprint.key, EQUAL_FINGERPRINTS_TRIED, found);
	TrackedFile *closest = NULL;
	int best = 0;
	for (size_t i = 0; i < found->count; i++) {
		TrackedFile *tracked = found->items[i];
		Kinship kinship = kinship_of(candidate->reader.file, tracked, judge->options);
		bool is_grown_copy = tracked->is_copy && fingerprint.size < candidate->reach.size;
		if (kinship == KINSHIP_NONE || is_grown_copy || has_expired(judge, candidate, tracked))
			continue;
		int rank = 2 * (int)kinship + !tracked->is_copy;
		if (rank > best) {
			closest = tracked;
			best = rank;
		}
	}
	return closest;
}

/* With a holder, all of that file is known, read or not. Without, only what was read is. */
static uint64_t known_size(const TrackedFile *tracked)
{
	if (!tracked)
		return 0;
	return tracked->holder ? tracked->reach.size : tracked->fingerprint.size;
}

static bool resume_if_longer(Judge *judge, TrackedFile *candidate, TrackedFile *tracked,
                             Verdict *verdict)
{
	bool extends = false;
	if (!tracked->is_copy && known_size(tracked) > known_size(verdict->resumes) &&
	    !matcher_extends(&judge->matcher, candidate, tracked, &extends))
		return false;
	if (extends)
		verdict->resumes = tracked;
	return true;
}

static bool has_whole_copy(const Judge *judge, const TrackedFile *tracked)
{
	for (size_t i = 0; i < judge->copies.count; i++) {
		const TrackedFile *copy = judge->copies.items[i];
		if (copy->fingerprint.size == tracked->reach.size &&
		    copy->fingerprint.tail == tracked->reach.tail &&
		    name_follows_from(copy->holder, tracked))
			return true;
	}
	return false;
}

/* Rule 2. A file that is only kept open has gone too, unless its archive is known. */
static bool find_resumed(Judge *judge, TrackedFile *candidate, Verdict *verdict)
{
	const FileMatcher *matcher = &judge->matcher;
	const FileEntry *file = candidate->reader.file;
	for (size_t i = 0; !verdict->resumes && i < matcher->fingerprint_count; i++)
		verdict->resumes = closest_with_fingerprint(judge, candidate, matcher->fingerprints[i]);
	for (size_t i = 0; !file_entry_is_lost(file) && i < judge->lost.count; i++) {
		TrackedFile *tracked = judge->lost.items[i];
		if (file_entry_is_lost(tracked->holder) && !has_whole_copy(judge, tracked) &&
		    kinship_of(file, tracked, judge->options) != KINSHIP_NONE &&
		    !resume_if_longer(judge, candidate, tracked, verdict))
			return false;
	}
	const TrackedFile *tracked = verdict->resumes;
	verdict->is_doubtful =
		tracked && (kinship_of(file, tracked, judge->options) == KINSHIP_UNKNOWN ||
	                may_be_redelivery(candidate, tracked, judge->tracked_files->polled_at));
	return true;
}

/* Rule 3, for one tracked file. */
static bool try_original(Judge *judge, TrackedFile *candidate, TrackedFile *tracked,
                         Verdict *verdict)
{
	if (verdict->copies || !tracked->holder || tracked->is_copy ||
	    !may_be_copy_of(candidate, tracked))
		return true;
	bool alike;
	if (candidate->reach.size <= tracked->reach.size) {
		if (!matcher_lies_within(&judge->matcher, candidate, tracked, &alike))
			return false;
		if (alike)
			*verdict = (Verdict){.copies = tracked};
		return true;
	}
	/* A writer may go on with a file that has been packed and removed. */
	if (file_entry_is_lost(candidate->reader.file))
		return resume_if_longer(judge, candidate, tracked, verdict);
	/* A copy seems the longer if the original grew between the two being listed. */
	if (!file_entry_is_stale(tracked->holder))
		return true;
	bool ok = matcher_extends(&judge->matcher, candidate, tracked, &alike);
	judge->matcher.raced |= alike;
	return ok;
}

static bool find_original(Judge *judge, TrackedFile *candidate, Verdict *verdict)
{
	const TrackedFiles *all = judge->tracked_files;
	TrackedFileList lists[] = {judge->relatives, judge->lost};
	if (file_entry_is_lost(candidate->reader.file))
		lists[0] = (TrackedFileList){.items = all->items, .count = all->count};
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		for (size_t i = 0; i < lists[list].count; i++)
			if (!try_original(judge, candidate, lists[list].items[i], verdict))
				return false;
	return true;
}

/*
 * In an older checkpoint, a log that was first seen beside an equal copy may be the one that is
 * noted as the copy. When it grows, it takes the position back.
 */
static bool undo_reversed_copy(Judge *judge, TrackedFile *candidate, Verdict *verdict)
{
	const TrackedFiles *all = judge->tracked_files;
	for (size_t i = 0; i < judge->relatives.count; i++) {
		const TrackedFile *noted = judge->relatives.items[i];
		if (noted->holder || !noted->is_copy || strcmp(noted->name, candidate->name) != 0)
			continue;
		for (size_t j = 0; j < all->count; j++) {
			TrackedFile *tracked = all->items[j];
			if (tracked->holder && tracked->fingerprint.size == noted->fingerprint.size &&
			    is_generation_of(tracked->name, candidate->name) &&
			    !resume_if_longer(judge, candidate, tracked, verdict))
				return false;
		}
	}
	return true;
}

static bool has_known_copy(const Judge *judge, const TrackedFile *tracked)
{
	for (size_t i = 0; i < judge->copies.count; i++) {
		const TrackedFile *copy = judge->copies.items[i];
		if (is_generation_of(copy->name, tracked->name) &&
		    copy->fingerprint.head == tracked->fingerprint.head)
			return true;
	}
	return false;
}

/* Rule 4, for one tracked file that has no holder, and has read more than the candidate holds. */
static void try_truncated(Judge *judge, const TrackedFile *candidate, const TrackedFile *tracked,
                          Verdict *verdict)
{
	const SourceOptions *options = judge->options;
	int64_t modified = candidate->stream.modified;
	bool is_copy;
	if (strcmp(candidate->name, tracked->name) == 0) {
		is_copy = modified < tracked->stream.modified; /* an older version has been restored */
		bool went_lately =
			!tracked->missed_at || clock_now() - tracked->missed_at < options->settle;
		if (!verdict->resumes && went_lately && !is_generation(judge, tracked->name) &&
		    !has_known_copy(judge, tracked))
			*verdict = (Verdict){.resembles = tracked, .is_doubtful = true};
	} else {
		/* A copy is made before its original's last lines, but packing it may set its time anew. */
		is_copy =
			!options->identity_by_name && name_follows_from(candidate->reader.file, tracked) &&
			(modified <= tracked->stream.modified || candidate->reader.cut_short ||
		     (tracked->was_rewritten && !tracked->missed_at && !has_known_copy(judge, tracked)));
	}
	if (is_copy)
		*verdict = (Verdict){.copies = tracked, .is_doubtful = true};
}

static bool find_verdict(Judge *judge, TrackedFile *candidate, bool may_leave_open,
                         Verdict *verdict)
{
	*verdict = (Verdict){0};
	if (!matcher_survey(&judge->matcher, candidate, may_leave_open))
		return false;
	find_relatives(judge, candidate->reader.file);
	if (!find_resumed(judge, candidate, verdict))
		return false;
	if (known_size(verdict->resumes) == candidate->reach.size && !verdict->is_doubtful)
		return true;
	bool goes_on =
		verdict->resumes && verdict->resumes->file_id == file_entry_id(candidate->reader.file);
	if (!judge->options->identity_by_name && !goes_on &&
	    (!find_original(judge, candidate, verdict) ||
	     (!verdict->copies && !undo_reversed_copy(judge, candidate, verdict))))
		return false;
	for (size_t i = 0; !verdict->copies && !goes_on && i < judge->relatives.count; i++) {
		const TrackedFile *tracked = judge->relatives.items[i];
		if (tracked->holder)
			continue;
		if (!verdict->resumes && !matcher_check_header(&judge->matcher, candidate, tracked))
			return false;
		/* A copy seems short if it was listed half made, and its original only after truncation. */
		if (!tracked->missed_at && tracked->fingerprint.size > candidate->reach.size &&
		    is_generation_of(candidate->name, tracked->name) &&
		    file_entry_is_stale(candidate->reader.file))
			judge->matcher.raced = true;
		if (!tracked->is_copy && matcher_seems_within(candidate, tracked))
			try_truncated(judge, candidate, tracked, verdict);
	}
	return true;
}

/* An open survey is enough only to find that a file is new, and only if all of it will be read. */
bool judge_file(Judge *judge, TrackedFile *candidate, Verdict *verdict)
{
	if (!find_verdict(judge, candidate, !judge->options->choose_part, verdict))
		return false;
	bool is_new = !verdict->resumes && !verdict->copies && !verdict->resembles;
	return is_new || !survey_is_open(candidate) || find_verdict(judge, candidate, false, verdict);
}

bool judge_expects_rewrite(Judge *judge, const TrackedFile *candidate, const Verdict *verdict)
{
	int64_t still = clock_now() - candidate->stream.modified;
	if (!judge->options->follow || still < 0 || still >= REWRITE_PAUSE)
		return false;
	bool within = verdict->resembles != NULL;
	for (size_t i = 0; !within && i < judge->relatives.count; i++) {
		const TrackedFile *tracked = judge->relatives.items[i];
		if (tracked->holder && !judge->options->identity_by_name &&
		    differ_in_packing(candidate->name, tracked->name) &&
		    !matcher_lies_within(&judge->matcher, candidate, tracked, &within))
			return true; /* the next poll will try again */
	}
	return within;
}

void judge_free(Judge *judge)
{
	matcher_free(&judge->matcher);
	free(judge->lost.items);
	free(judge->copies.items);
	free(judge->relatives.items);
	free(judge->found.items);
}
