#include "source/opening.h"

#include "source/connector.h"

bool file_has_settled(const Found *file, const SourceOptions *options)
{
	return !options->settle || clock_now() - timespec_micros(file->modified) >= options->settle;
}

bool content_is_final(const Content *content, const SourceOptions *options)
{
	if (!content->may_grow || file_has_settled(content->file, options))
		return true;
	return !content->cut_short && (options->drain || content->compression != COMPRESSION_NONE);
}

static Meeting show_head(Cursor *cursor, const SourceOptions *options, Buffer *head, Error *error)
{
	Content *content = &cursor->content;
	for (size_t wanted = HEAD_SIZE;; wanted *= 2) {
		if (!content_read(content, head->size, wanted - head->size, head, error))
			return MEETING_FAILED;
		bool has_more = head->size == wanted;
		/* An empty file says nothing of the fields to come. */
		if (!head->size && content->may_grow && options->follow)
			return MEETING_NEEDS_MORE;
		bool whole = !has_more &&
		             (content_is_final(content, options) || (!head->size && !content->cut_short));
		Meeting meeting = stream_meet(&cursor->stream, options, buffer_text(head), whole,
		                              &cursor->preamble, error);
		if (meeting != MEETING_NEEDS_MORE || !has_more)
			return meeting;
	}
}

bool cursor_meet(Cursor *cursor, const Found *file, const SourceOptions *options, bool may_grow,
                 Error *error)
{
	cursor->stream.modified = timespec_micros(file->modified);
	if (!content_open(&cursor->content, file, options->encoding, may_grow, error))
		return false;
	Buffer head = {0};
	Meeting meeting = show_head(cursor, options, &head, error);
	if (meeting == MEETING_DONE) {
		cursor->content.origin += cursor->preamble;
		Text rest = text_after(buffer_text(&head), cursor->preamble);
		if (may_grow)
			buffer_add(&cursor->head, (Text){rest.bytes, LESSER(rest.size, MARK_HEAD_SIZE)});
	}
	cursor->is_new = meeting == MEETING_DONE;
	cursor->is_waiting = meeting == MEETING_NEEDS_MORE && head.size;
	buffer_free(&head);
	return meeting != MEETING_FAILED;
}
