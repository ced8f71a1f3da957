/*
 * Works out which tracked file each listed file holds. Rotation changes names and reuses inodes,
 * and different files may begin alike, so both the bytes (matcher.c) and the names, inodes and
 * times (kinship.c) must agree.
 *
 * 1. A file with a known stamp (device, inode, size, time) is unchanged, and is not opened.
 * 2. Any other is compared with the tracked files whose holders have gone, and resumes after the
 *    longest fingerprint that it starts with. If rotation would not give it its name, the user is
 *    told.
 * 3. Files that are there together are different files, unless rotation can have copied one from
 *    the other, and the original starts with all of it. Such a copy is not read.
 * 4. Nor is a copy that is shorter than what was read of its original, which has been truncated.
 * 5. Every other file is new.
 * 6. A tracked file is forgotten a week after it was first found to have no holder.
 *
 * Under --identity name, rules 1 and 2 hold only for a file's own name, and nothing is a copy.
 */
#include "source/file/identity.h"

#include "source/connector.h"
#include "source/file/judge.h"
#include "source/file/kinship.h"
#include "source/file/opening.h"
#include "source/file/rotation.h"

/* From the end of a copy to the truncation of its original. */
#define LONGEST_ROTATION MINUTE

enum {
	DOUBTS_SHOWN = 5, /* at each poll; the rest are counted */
};

typedef struct Identifier {
	TrackedFiles *tracked_files;
	const SourceOptions *options;
	IdentifyResult *result;
	Judge judge;
	TrackedFileList found;
	size_t descriptors_left;
	size_t doubts;
} Identifier;

static bool has_raced(const Identifier *identifier)
{
	return identifier->judge.matcher.raced;
}

static bool shows_doubt(Identifier *identifier)
{
	return ++identifier->doubts <= DOUBTS_SHOWN;
}

static void warn_of_skipped(Identifier *identifier, const FileEntry *file,
                            const TrackedFile *tracked)
{
	if (shows_doubt(identifier))
		log_warning(identifier->options->log,
		            "%s starts with what was already read as %s, and that part is skipped; if each "
		            "new name is a new file, use --identity name and a new checkpoint",
		            file->path, tracked->name);
}

static void hold(Identifier *identifier, TrackedFile *tracked, const FileEntry *file)
{
	bool renamed = strcmp(tracked->name, file->path) != 0;
	if (renamed && tracked->fingerprint.size && !file_entry_is_lost(file) &&
	    !name_follows_from(file, tracked))
		warn_of_skipped(identifier, file, tracked);
	tracked->holder = file;
	if (file_entry_is_lost(file))
		tracked_file_list_add(&identifier->judge.lost, tracked);
	if (tracked->is_copy)
		tracked_file_list_add(&identifier->judge.copies, tracked);
	if (tracked->file_id != file_entry_id(file))
		tracked->former_file_id = tracked->file_id;
	tracked->file_id = file_entry_id(file);
	tracked->stream.modified = timespec_micros(file->modified);
	identifier->result->moved |= renamed || tracked->missed_at;
	tracked->missed_at = 0;
	if (renamed)
		tracked_file_rename(tracked, file->path);
}

static bool needs_reading(const TrackedFile *tracked, const FileEntry *file,
                          const SourceOptions *options)
{
	if (tracked->is_waiting)
		return options->drain || file_has_settled(file, options);
	return tracked->is_new || tracked->fingerprint.size != tracked->reach.size;
}

static bool spare_descriptor(Identifier *identifier)
{
	if (!identifier->descriptors_left)
		return false;
	identifier->descriptors_left--;
	return true;
}

/* Reuses what an earlier poll learnt of an unchanged file, so that it is not unpacked again. */
static bool reopen(Identifier *identifier, TrackedFile *tracked, const FileEntry *file)
{
	FileReader *reader = &tracked->reader;
	if (!tracked->stream.dialect || !tracked->head.size || tracked->is_waiting || reader->changed)
		return false;
	reader->file = file;
	stream_rewind(&tracked->stream);
	Error ignored; /* `take` will try again, and report it */
	if (spare_descriptor(identifier))
		file_reader_wake(reader, &ignored);
	return true;
}

static bool claim_by_stamp(Identifier *identifier, const FileEntry *file)
{
	const SourceOptions *options = identifier->options;
	identifier->found.count = 0;
	index_find_stamp(&identifier->judge.matcher.index, file_entry_stamp(file), &identifier->found);
	for (size_t i = 0; i < identifier->found.count; i++) {
		TrackedFile *tracked = identifier->found.items[i];
		if (tracked->holder || (tracked->file_id && tracked->file_id != file_entry_id(file)) ||
		    (options->identity_by_name && kinship_of(file, tracked, options) == KINSHIP_NONE))
			continue;
		uint64_t end_hash;
		if (file->status_changed >= identifier->tracked_files->polled_at - TIME_GRAIN &&
		    (!file_end_hash(file, &end_hash) || end_hash != tracked->end_hash))
			continue;
		if (!needs_reading(tracked, file, options) || reopen(identifier, tracked, file)) {
			hold(identifier, tracked, file);
			return true;
		}
	}
	return false;
}

/* Moves the candidate's reader, and all that was learnt through it, to the tracked file. */
static void hand_over(TrackedFile *tracked, TrackedFile *candidate)
{
	file_reader_close(&tracked->reader);
	memcpy(&tracked->reader, &candidate->reader, sizeof tracked->reader);
	candidate->reader.file = NULL;
	Buffer head = tracked->head;
	tracked->head = candidate->head;
	candidate->head = head;
	Buffer samples = tracked->samples;
	tracked->samples = candidate->samples;
	candidate->samples = samples;
	tracked->reach = candidate->reach;
	tracked->preamble = candidate->preamble;
	tracked->stream.dialect = candidate->stream.dialect;
	if (!tracked->fingerprint.size)
		tracked->stream.lines = candidate->stream.lines;
	tracked->is_waiting = false;
}

static void assign_holder(Identifier *identifier, TrackedFile *tracked, const FileEntry *file)
{
	FileReader *reader = &tracked->reader;
	tracked->has_grown |= tracked->fingerprint.size &&
	                      tracked->reach.size > tracked->fingerprint.size &&
	                      tracked->stream.modified != timespec_micros(file->modified);
	hold(identifier, tracked, file);
	index_add_file(&identifier->judge.matcher.index, tracked);
	index_add_heads(&identifier->judge.matcher.index, tracked);
	identifier->result->moved |= tracked->stamp != file_entry_stamp(file);
	tracked->stamp = file_entry_stamp(file);
	tracked->end_hash = reader->end_hash;
	tracked_file_judge_end(tracked, identifier->options);
	stream_rewind(&tracked->stream);
	if (tracked->is_waiting || !needs_reading(tracked, file, identifier->options)) {
		file_reader_close(reader);
		return;
	}
	file_reader_rest(reader, spare_descriptor(identifier));
}

/* A copy that was written after its original's last change is just as long, once it is finished. */
static bool is_unfinished_copy(const TrackedFile *copy, const TrackedFile *original)
{
	return original->holder && !file_entry_is_lost(copy->reader.file) &&
	       !file_entry_is_lost(original->holder) && !copy->reader.codec &&
	       copy->reach.size < original->reach.size &&
	       copy->stream.modified > original->stream.modified;
}

/* Whether the times or names are odd for a copy that rotation made, so that it may be no copy. */
static bool is_doubtful_copy(const TrackedFile *copy, const TrackedFile *original)
{
	const FileEntry *file = copy->reader.file;
	if (!original->holder)
		return !copy->reader.cut_short && (copy->stream.modified > original->stream.modified ||
		                                   strcmp(copy->name, original->name) == 0);
	if (file_entry_is_lost(file) || !is_generation_of(copy->name, original->name))
		return false;
	/*
	 * A log that has gone on long after the copy may have been truncated, and begun alike. Of two
	 * files with the same time of birth, either may be the older.
	 */
	return original->stream.modified - copy->stream.modified > LONGEST_ROTATION ||
	       (file->born && file->born == original->holder->born);
}

/* Returns the candidate, or NULL if the copy is to be judged again at the next poll. */
static TrackedFile *note_copy(Identifier *identifier, TrackedFile *candidate,
                              const TrackedFile *original)
{
	/* Until its bytes have been read, the copy may turn out to be all that is left of them. */
	bool is_unread = candidate->reach.size > original->fingerprint.size;
	/* A copy that stays unfinished is more likely a file of its own, which begins alike. */
	bool is_unfinished = is_unfinished_copy(candidate, original);
	if (is_unfinished && clock_now() - candidate->stream.modified < LONGEST_ROTATION)
		return NULL;
	bool is_guess = is_unfinished || (!is_unread && is_doubtful_copy(candidate, original));
	if (is_guess && file_entry_is_stale(candidate->reader.file)) {
		identifier->judge.matcher.raced = true;
		return NULL;
	}
	if (is_guess && shows_doubt(identifier))
		log_warning(identifier->options->log,
		            "%s is skipped as a copy of what was already read as %s; if it is not "
		            "one, read it without the checkpoint, or start anew with --identity name",
		            candidate->name, original->name);
	if (is_unread)
		return NULL;
	candidate->is_copy = true;
	candidate->is_new = false;
	candidate->fingerprint = candidate->reach;
	candidate->stream.consumed = candidate->fingerprint.size;
	buffer_free(&candidate->head);
	return candidate;
}

/* Returns the tracked file that the candidate's file will hold, if any. It may be the candidate. */
static TrackedFile *decide(Identifier *identifier, TrackedFile *candidate, const Verdict *verdict)
{
	const SourceOptions *options = identifier->options;
	if (verdict->copies)
		return note_copy(identifier, candidate, verdict->copies);
	if (verdict->resumes) {
		if (may_be_redelivery(candidate, verdict->resumes, identifier->tracked_files->polled_at) &&
		    shows_doubt(identifier))
			log_warning(options->log,
			            "%s was written again, and starts with what was already read, so that part "
			            "is skipped; to have it read, give it a new name and use --identity name",
			            candidate->name);
		hand_over(verdict->resumes, candidate);
		return verdict->resumes;
	}
	if (candidate->is_new && judge_expects_rewrite(&identifier->judge, candidate, verdict))
		return NULL;
	if (verdict->resembles && candidate->head.size == FINGERPRINT_HEAD_SIZE &&
	    shows_doubt(identifier))
		log_warning(
			options->log,
			"%s begins as it did before, but is shorter, so it is read as a new file; if it "
			"was only cut short, its lines are repeated",
			candidate->name);
	/* An archive that has only been begun is too short to be told from a new file. */
	if (candidate->reader.cut_short && candidate->reader.codec &&
	    candidate->head.size < FINGERPRINT_HEAD_SIZE &&
	    !file_has_settled(candidate->reader.file, options)) {
		candidate->is_waiting = true;
		candidate->is_new = false;
		candidate->reach = candidate->fingerprint;
	}
	return candidate;
}

/* Whether the file looks like the copy that copytruncate makes of that log. */
static bool is_later_copy(const FileEntry *file, const FileEntry *log)
{
	return log->born && file->born > log->born && !path_is_packed(file->path) &&
	       is_generation_of(file->path, log->path);
}

/* A copy waits for its original. If it took the position first, the original would seem new. */
static bool should_put_off(const FileEntry *file, const Verdict *verdict, bool puts_off_new)
{
	TrackedFile *resumed = verdict->resumes;
	if (resumed && verdict->is_doubtful && !resumed->claimant)
		resumed->claimant = file;
	if (verdict->is_doubtful)
		return true;
	if (resumed)
		return resumed->claimant && is_later_copy(file, resumed->claimant);
	return puts_off_new && !verdict->copies;
}

/*
 * Opens a file, and identifies it by its bytes. If `put_off` is not NULL, a verdict that other
 * files of the listing could change is not acted on, and *put_off is set to say so. If *put_off is
 * true on entry, the verdict that the file is new is put off too.
 */
static bool identify_by_content(Identifier *identifier, const FileEntry *file, bool *put_off)
{
	FileMatcher *matcher = &identifier->judge.matcher;
	identifier->result->opened = true;
	TrackedFile *candidate = tracked_file_create(file->path), *tracked = NULL;
	FileReader *reader = &candidate->reader;
	Verdict verdict = {0};
	bool ok = tracked_file_open(candidate, file, identifier->options, true, matcher->error) &&
	          (!candidate->is_new || judge_file(&identifier->judge, candidate, &verdict));
	/* Whatever went wrong with a file that changed meanwhile is no error. */
	if (reader->descriptor >= 0)
		ok = file_reader_verify(reader, matcher->error) && ok;
	matcher->raced |= reader->changed;
	if (put_off)
		*put_off = should_put_off(file, &verdict, *put_off);
	if (ok && !has_raced(identifier) && !(put_off && *put_off))
		tracked = decide(identifier, candidate, &verdict);
	if (tracked)
		assign_holder(identifier, tracked, file);
	if (tracked == candidate)
		tracked_files_add(identifier->tracked_files, candidate);
	else
		tracked_file_destroy(candidate);
	return ok || has_raced(identifier);
}

/* A file that no stamp accounts for. */
typedef struct ChangedFile {
	const FileEntry *file;
	bool was_read; /* under this inode, or under this name where the inode is not known */
	bool is_put_off;
	size_t name_size;
} ChangedFile;

static void describe_changed(Identifier *identifier, ChangedFile *changed)
{
	const FileEntry *file = changed->file;
	changed->name_size = 2 * base_name(path_unpacked(file->path)).size + path_is_packed(file->path);
	identifier->found.count = 0;
	index_find_file(&identifier->judge.matcher.index, file, &identifier->found);
	for (size_t i = 0; i < identifier->found.count; i++) {
		TrackedFile *tracked = identifier->found.items[i];
		bool has_name = strcmp(tracked->name, file->path) == 0;
		bool is_own =
			tracked->file_id ? tracked->file_id == file_entry_id(file) && file->born : has_name;
		tracked->has_namesake |= has_name;
		tracked->was_rewritten |= has_name && is_own;
		changed->was_read |= is_own && !tracked->holder && !tracked->is_copy &&
		                     tracked->fingerprint.size && !path_is_packed(file->path);
	}
}

/*
 * A file that was read before goes first, so that a newcomer cannot take its position. An original
 * goes before its copies, whose names are longer, unless it has been removed and is only kept open.
 */
static int compare_changed(const void *first, const void *second)
{
	const ChangedFile *a = first, *b = second;
	if (a->was_read != b->was_read)
		return b->was_read - a->was_read;
	if (file_entry_is_lost(a->file) != file_entry_is_lost(b->file))
		return file_entry_is_lost(a->file) - file_entry_is_lost(b->file);
	if (a->name_size != b->name_size)
		return a->name_size < b->name_size ? -1 : 1;
	return (a->file > b->file) - (a->file < b->file);
}

static bool identify_changed(Identifier *identifier, ChangedFile *changed, size_t count)
{
	for (size_t i = 0; i < identifier->tracked_files->count; i++) {
		TrackedFile *tracked = identifier->tracked_files->items[i];
		index_add_file(&identifier->judge.matcher.index, tracked);
		index_add_heads(&identifier->judge.matcher.index, tracked);
		if (!tracked->holder && tracked->fingerprint.size)
			index_add_fingerprint(&identifier->judge.matcher.index, tracked);
	}
	for (size_t i = 0; i < count; i++)
		describe_changed(identifier, &changed[i]);
	qsort(changed, count, sizeof *changed, compare_changed);
	/* A file that seems new may be a copy of one that was put off, or that it has gone ahead of. */
	bool ok = true, any_put_off = false;
	for (size_t i = 0; ok && !has_raced(identifier) && i < count; i++) {
		changed[i].is_put_off = any_put_off || changed[i].was_read;
		changed[i].was_read = false;
		ok = identify_by_content(identifier, changed[i].file, &changed[i].is_put_off);
		any_put_off |= changed[i].is_put_off;
	}
	qsort(changed, count, sizeof *changed, compare_changed);
	for (size_t i = 0; ok && !has_raced(identifier) && i < count; i++)
		if (changed[i].is_put_off)
			ok = identify_by_content(identifier, changed[i].file, NULL);
	return ok;
}

bool identify_files(TrackedFiles *tracked_files, const Listing *listing,
                    const SourceOptions *options, IdentifyResult *result, Error *error)
{
	Identifier identifier = {.tracked_files = tracked_files,
	                         .options = options,
	                         .result = result,
	                         .judge = {.tracked_files = tracked_files,
	                                   .options = options,
	                                   .matcher = {.options = options, .error = error}},
	                         .descriptors_left = descriptor_allowance()};
	result->opened = false;
	index_start(&identifier.judge.matcher.index, tracked_files->count + listing->count);
	for (size_t i = 0; i < tracked_files->count; i++)
		index_add_stamp(&identifier.judge.matcher.index, tracked_files->items[i]);
	ChangedFile *changed = allocate_zeroed(listing->count + 1, sizeof *changed);
	size_t count = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (!claim_by_stamp(&identifier, &listing->files[i]))
			changed[count++].file = &listing->files[i];
	bool ok = !count || identify_changed(&identifier, changed, count);
	if (identifier.doubts > DOUBTS_SHOWN)
		log_warning(options->log, "%zu more files have warnings like these",
		            identifier.doubts - DOUBTS_SHOWN);
	result->raced = has_raced(&identifier);
	free(changed);
	free(identifier.found.items);
	judge_free(&identifier.judge);
	return ok;
}

static void warn_if_rotated_away(const TrackedFile *tracked, const Listing *listing, const Log *log)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->files[i].is_named && strcmp(listing->files[i].path, tracked->name) == 0)
			log_warning(log,
			            "%s was rotated or replaced, and any last lines of the old file are not "
			            "read; name '%s*' to read rotated files too",
			            tracked->name, tracked->name);
}

static void promote_copy(TrackedFile *copy, TrackedFile *original)
{
	copy->is_copy = false;
	copy->stream.lines = original->stream.lines;
	copy->stream.last_time = original->stream.last_time;
	copy->stream.local_order = original->stream.local_order;
	copy->stream.times = original->stream.times;
	copy->growth = original->growth;
	copy->stream.skipping = original->stream.skipping;
	copy->stream.directives.size = 0;
	buffer_add(&copy->stream.directives, buffer_text(&original->stream.directives));
	original->is_copy = true;
}

/*
 * When the original of a whole copy has just gone, the two change places, and so the original is
 * forgotten. Otherwise a new log that began with the same bytes could resume at its position.
 */
static void promote_copies(TrackedFiles *tracked_files)
{
	TrackedFileIndex index = {0};
	for (size_t i = 0; i < tracked_files->count; i++) {
		TrackedFile *tracked = tracked_files->items[i];
		if (tracked->holder || tracked->missed_at || tracked->is_copy)
			continue;
		if (!index.buckets)
			index_start(&index, tracked_files->count);
		index_add_fingerprint(&index, tracked);
	}
	TrackedFileList gone = {0};
	for (size_t i = 0; index.buckets && i < tracked_files->count; i++) {
		TrackedFile *copy = tracked_files->items[i];
		gone.count = 0;
		if (copy->holder && copy->is_copy)
			index_find_fingerprint(&index, tracked_file_fingerprint_key(copy),
			                       EQUAL_FINGERPRINTS_TRIED, &gone);
		for (size_t j = 0; copy->is_copy && j < gone.count; j++)
			if (!gone.items[j]->is_copy && name_follows_from(copy->holder, gone.items[j]))
				promote_copy(copy, gone.items[j]);
	}
	free(gone.items);
	index_free(&index);
}

void forget_missing(TrackedFiles *tracked_files, const Listing *listing,
                    const SourceOptions *options, IdentifyResult *result)
{
	promote_copies(tracked_files);
	int64_t now = clock_now();
	size_t kept = 0;
	for (size_t i = 0; i < tracked_files->count; i++) {
		TrackedFile *tracked = tracked_files->items[i];
		if (!tracked->holder && !tracked->missed_at) {
			tracked->missed_at = now;
			tracked->stamp = 0;
			result->moved = true;
			if (tracked->fingerprint.size && tracked->has_namesake && listing->count == 1)
				warn_if_rotated_away(tracked, listing, options->log);
		}
		bool may_return = tracked->fingerprint.size && !tracked->is_copy;
		if (tracked->holder || (may_return && now - tracked->missed_at < REMEMBER_FOR)) {
			tracked_files->items[kept++] = tracked;
		} else {
			tracked_file_destroy(tracked);
			result->moved = true;
		}
	}
	tracked_files->count = kept;
}
