/*
 * A file is known by its content, since rotation changes names and reuses inodes.
 *
 * 1. A file whose stamp (device, inode, size, time) a cursor remembers is that cursor's, unread.
 * 2. Any other resumes at the cursor with the largest mark that it matches.
 * 3. With no match, or one that lies within the head, a file that is shorter than some cursor and
 *    agrees with it is a copy, perhaps still being written, and is skipped. Otherwise it is new.
 * 4. Two files that are there together are joined only if one name is the other plus a suffix,
 *    or one has lost its name. The longer then holds the cursor. So equal files in a spool folder
 *    are both read.
 * 5. A cursor is forgotten a week after it was first found without a file.
 */
#include "source/identity.h"

#include "source/connector.h"
#include "source/matcher.h"
#include "source/opening.h"

#define REMEMBER_FOR (7 * DAY)

/* File times move in ticks, so a stamp taken this soon after a change may miss the next. */
#define TIME_GRAIN (20 * MILLISECOND)

static void hold(Matcher *matcher, Cursor *cursor, const Found *file)
{
	cursor->holder = file;
	if (found_is_lost(file))
		cursors_add(&matcher->lost, cursor);
	cursor->stream.modified = timespec_micros(file->modified);
	bool renamed = strcmp(cursor->name, file->path) != 0;
	matcher->census->moved |= renamed || cursor->missed_at;
	cursor->missed_at = 0;
	if (renamed)
		cursor_rename(cursor, file->path);
}

static bool needs_reading(const Cursor *cursor, const Found *file, const SourceOptions *options)
{
	if (cursor->is_waiting)
		return options->drain || file_has_settled(file, options);
	return cursor->is_new || cursor->mark.size != cursor->reach.size;
}

static bool spare_descriptor(Matcher *matcher)
{
	if (!matcher->descriptors_left)
		return false;
	matcher->descriptors_left--;
	return true;
}

/* What an earlier look of this run learnt of a file still holds, and spares unpacking it again. */
static bool reopen(Matcher *matcher, Cursor *cursor, const Found *file)
{
	Content *content = &cursor->content;
	if (!cursor->stream.dialect || !cursor->head.size || cursor->is_waiting || content->changed)
		return false;
	content->file = file;
	stream_rewind(&cursor->stream);
	Error ignored; /* `take` will try again, and report it */
	if (spare_descriptor(matcher))
		content_wake(content, &ignored);
	return true;
}

static bool claim_by_stamp(Matcher *matcher, const Found *file)
{
	matcher->candidates.count = 0;
	index_find_stamp(&matcher->index, found_stamp(file), &matcher->candidates);
	for (size_t i = 0; i < matcher->candidates.count; i++) {
		Cursor *cursor = matcher->candidates.items[i];
		uint64_t fingerprint;
		if (cursor->holder ||
		    (file->status_changed >= matcher->cursors->looked_at - TIME_GRAIN &&
		     (!file_fingerprint(file, &fingerprint) || fingerprint != cursor->fingerprint)))
			continue;
		if (!needs_reading(cursor, file, matcher->options) || reopen(matcher, cursor, file)) {
			hold(matcher, cursor, file);
			return true;
		}
	}
	return false;
}

/* The cursor takes the visitor's file, and all that was learnt of it. */
static void hand_over(Cursor *cursor, Cursor *visitor)
{
	content_close(&cursor->content);
	memcpy(&cursor->content, &visitor->content, sizeof cursor->content);
	visitor->content.file = NULL;
	Buffer head = cursor->head;
	cursor->head = visitor->head;
	visitor->head = head;
	cursor->reach = visitor->reach;
	cursor->preamble = visitor->preamble;
	cursor->stream.dialect = visitor->stream.dialect;
	if (!cursor->mark.size)
		cursor->stream.lines = visitor->stream.lines;
	cursor->is_waiting = false;
}

static void settle_in(Matcher *matcher, Cursor *cursor, const Found *file)
{
	Content *content = &cursor->content;
	hold(matcher, cursor, file);
	index_add_name(&matcher->index, cursor);
	matcher->census->moved |= cursor->stamp != found_stamp(file);
	cursor->stamp = found_stamp(file);
	cursor->fingerprint = content->fingerprint;
	cursor->is_final = content_is_final(content, matcher->options);
	if (content->cut_short && cursor->is_final)
		log_warning(matcher->options->log, "%s is cut short; only what it holds so far is read",
		            file->path);
	stream_rewind(&cursor->stream);
	if (cursor->is_waiting || !needs_reading(cursor, file, matcher->options)) {
		content_close(content);
		return;
	}
	content_rest(content, spare_descriptor(matcher));
}

/* Returns the cursor that the visitor's file will hold, if any. It may be the visitor. */
static Cursor *decide(Matcher *matcher, Cursor *visitor, Cursor *match, const Cursor *original)
{
	if (original) {
		/* Until its bytes have been read, the copy may turn out to be all that is left of them. */
		if (visitor->reach.size > original->mark.size)
			return NULL;
		visitor->is_copy = true;
		visitor->is_new = false;
		visitor->mark = visitor->reach;
		visitor->stream.consumed = visitor->mark.size;
		buffer_free(&visitor->head);
		return visitor;
	}
	if (match) {
		hand_over(match, visitor);
		return match;
	}
	/* An archive that has only been begun is too short to be told from a new file. */
	if (visitor->content.cut_short && visitor->content.compression != COMPRESSION_NONE &&
	    visitor->head.size < MARK_HEAD_SIZE &&
	    !file_has_settled(visitor->content.file, matcher->options)) {
		visitor->is_waiting = true;
		visitor->is_new = false;
		visitor->reach = visitor->mark;
	}
	return visitor;
}

static bool identify_by_content(Matcher *matcher, const Found *file)
{
	matcher->census->opened = true;
	Cursor *visitor = cursor_create(file->path), *match = NULL, *original = NULL;
	Content *content = &visitor->content;
	bool ok = cursor_meet(visitor, file, matcher->options, true, matcher->error) &&
	          (!visitor->is_new || matcher_compare(matcher, visitor, &match, &original));
	/* Whatever went wrong with a file that changed meanwhile is no error. */
	if (content->descriptor >= 0)
		ok = content_verify(content, matcher->error) && ok;
	matcher->census->raced |= content->changed;
	Cursor *cursor = ok ? decide(matcher, visitor, match, original) : NULL;
	if (cursor)
		settle_in(matcher, cursor, file);
	if (cursor == visitor)
		cursors_add(matcher->cursors, visitor);
	else
		cursor_destroy(visitor);
	return ok || matcher->census->raced;
}

static bool mark_namesakes(Matcher *matcher, const Found *file)
{
	matcher->candidates.count = 0;
	index_find_name(&matcher->index, file->path, &matcher->candidates);
	for (size_t i = 0; i < matcher->candidates.count; i++)
		matcher->candidates.items[i]->has_namesake = true;
	return matcher->candidates.count > 0;
}

/* Files under a known name go first, so that a newcomer cannot take the cursor of one that grew. */
static bool identify_changed(Matcher *matcher, const Found **changed, size_t count)
{
	for (size_t i = 0; i < matcher->cursors->count; i++) {
		Cursor *cursor = matcher->cursors->items[i];
		index_add_name(&matcher->index, cursor);
		if (!cursor->holder)
			index_add_head(&matcher->index, cursor);
	}
	bool *known = allocate_zeroed(count, sizeof *known), ok = true;
	for (size_t i = 0; i < count; i++)
		known[i] = mark_namesakes(matcher, changed[i]);
	for (int wanted = 1; wanted >= 0; wanted--)
		for (size_t i = 0; ok && !matcher->census->raced && i < count; i++)
			if (known[i] == wanted)
				ok = identify_by_content(matcher, changed[i]);
	free(known);
	return ok;
}

bool identify_files(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census, Error *error)
{
	Matcher matcher = {.cursors = cursors,
	                   .options = options,
	                   .census = census,
	                   .descriptors_left = descriptor_allowance(),
	                   .error = error};
	census->opened = census->raced = false;
	index_start(&matcher.index, cursors->count + listing->count);
	for (size_t i = 0; i < cursors->count; i++)
		index_add_stamp(&matcher.index, cursors->items[i]);
	const Found **changed = allocate_zeroed(listing->count + 1, sizeof *changed);
	size_t count = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (!claim_by_stamp(&matcher, &listing->files[i]))
			changed[count++] = &listing->files[i];
	bool ok = !count || identify_changed(&matcher, changed, count);
	free(changed);
	free(matcher.candidates.items);
	free(matcher.lost.items);
	buffer_free(&matcher.scratch);
	index_free(&matcher.index);
	return ok;
}

static void warn_if_rotated_away(const Cursor *cursor, const Listing *listing, const Log *log)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->files[i].is_named && strcmp(listing->files[i].path, cursor->name) == 0)
			log_warning(log,
			            "%s was rotated or replaced, and any last lines of the old file are not "
			            "read; name '%s*' to read rotated files too",
			            cursor->name, cursor->name);
}

void forget_missing(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census)
{
	int64_t now = clock_now();
	size_t kept = 0;
	for (size_t i = 0; i < cursors->count; i++) {
		Cursor *cursor = cursors->items[i];
		if (!cursor->holder && !cursor->missed_at) {
			cursor->missed_at = now;
			cursor->stamp = 0;
			census->moved = true;
			if (cursor->mark.size && cursor->has_namesake && listing->count == 1)
				warn_if_rotated_away(cursor, listing, options->log);
		}
		if (cursor->holder || (cursor->mark.size && now - cursor->missed_at < REMEMBER_FOR)) {
			cursors->items[kept++] = cursor;
		} else {
			cursor_destroy(cursor);
			census->moved = true;
		}
	}
	cursors->count = kept;
}
