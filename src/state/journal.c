#include "state/journal.h"

Buffer *journal_begin(Journal *journal)
{
	buffer_reserve(&journal->records, sizeof(uint32_t));
	journal->records.size += sizeof(uint32_t);
	journal->start = journal->records.size;
	return &journal->records;
}

void journal_end(Journal *journal)
{
	uint32_t size = (uint32_t)(journal->records.size - journal->start);
	memcpy(journal->records.bytes + journal->start - sizeof size, &size, sizeof size);
	journal->record_count++;
}

void journal_put_records(Journal *journal, RecordSink sink)
{
	for (Text rest = buffer_text(&journal->records); rest.size;) {
		Text record = {rest.bytes + sizeof(uint32_t), load_32(rest.bytes)};
		sink.put(sink.context, record);
		rest = text_after(rest, sizeof(uint32_t) + record.size);
	}
	journal_drop_records(journal);
}

void journal_drop_records(Journal *journal)
{
	journal->records.size = journal->record_count = 0;
}

void journal_list(Journal *journal, Tracked *thing)
{
	if (thing->position)
		return;
	RESERVE(journal->changed, journal->capacity, journal->changed_count + 1);
	journal->changed[journal->changed_count++] = thing;
	thing->position = journal->changed_count;
}

bool journal_unlist(Journal *journal, Tracked *thing)
{
	if (thing->position) {
		Tracked *last = journal->changed[--journal->changed_count];
		journal->changed[thing->position - 1] = last;
		last->position = thing->position;
	}
	bool saved = thing->saved;
	*thing = (Tracked){0};
	return saved;
}

void journal_mark_saved(Journal *journal)
{
	while (journal->changed_count)
		*journal->changed[--journal->changed_count] = (Tracked){.saved = true};
}

void journal_free(Journal *journal)
{
	buffer_free(&journal->records);
	free(journal->changed);
	*journal = (Journal){0};
}
