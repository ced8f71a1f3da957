/* Records lie in one buffer. Changed items are in an array, and each knows its position there. */
#include "state/change_log.h"

#include "util/region.h"

Buffer *change_log_begin(ChangeLog *log)
{
	buffer_reserve(&log->records, sizeof(uint32_t));
	log->records.size += sizeof(uint32_t);
	log->start = log->records.size;
	return &log->records;
}

void change_log_end(ChangeLog *log)
{
	uint32_t size = (uint32_t)(log->records.size - log->start);
	memcpy(log->records.bytes + log->start - sizeof size, &size, sizeof size);
	log->record_count++;
}

void change_log_put_records(ChangeLog *log, RecordSink sink)
{
	for (Text rest = buffer_text(&log->records); rest.size;) {
		Text record = {rest.bytes + sizeof(uint32_t), load_32(rest.bytes)};
		sink.put(sink.context, record);
		rest = text_after(rest, sizeof(uint32_t) + record.size);
	}
	change_log_drop_records(log);
}

void change_log_drop_records(ChangeLog *log)
{
	log->records.size = log->record_count = 0;
}

void change_log_list(ChangeLog *log, Tracked *item)
{
	if (item->position)
		return;
	REGION_RESERVE(log->changed, log->capacity, log->changed_count + 1);
	log->changed[log->changed_count++] = item;
	item->position = log->changed_count;
}

bool change_log_unlist(ChangeLog *log, Tracked *item)
{
	if (item->position) {
		Tracked *last = log->changed[--log->changed_count];
		log->changed[item->position - 1] = last;
		last->position = item->position;
	}
	bool saved = item->saved;
	*item = (Tracked){0};
	return saved;
}

void change_log_mark_saved(ChangeLog *log)
{
	while (log->changed_count)
		*log->changed[--log->changed_count] = (Tracked){.saved = true};
	log->has_gap = false;
}

void change_log_free(ChangeLog *log)
{
	buffer_free(&log->records);
	REGION_FREE(log->changed, log->capacity);
	*log = (ChangeLog){0};
}
