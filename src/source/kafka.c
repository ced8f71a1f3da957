/*
 * kafka://BROKERS/TOPIC. A refresh notes where each partition ends, and a batch is not caught up
 * until it has every partition's share, so that a slow one is not made late by the others.
 */
#include "source/subscription.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "data/calendar.h"
#include "source/transcoder.h"

#define GIVE_UP_AFTER (10 * SECOND) /* of getting nothing, without --follow */
#define DISCOVER_EVERY (3 * SECOND)
#define ASK_FOR SECOND
#define RETRY_AFTER (200 * MILLISECOND)

typedef struct KafkaSource {
	Source source;
	Subscription subscription;
	const SourceOptions *options;
	Transcoder *transcoder;
	Stream stream;
	size_t turn;
	int64_t discover_at;
	int64_t waiting_since; /* for a message that is known to be there; else 0 */
	bool is_troubled;
} KafkaSource;

static void add_value(KafkaSource *self, const rd_kafka_message_t *message, Buffer *out)
{
	Text value = message->payload ? (Text){message->payload, message->len} : text_of("");
	if (self->transcoder)
		transcoder_run(self->transcoder, value, true, out);
	else
		buffer_add(out, value);
}

/* Peeks, and meets the stream with the first message that says anything. */
static bool peek(KafkaSource *self, Partition *partition, Error *error)
{
	while (partition_peek(&self->subscription, partition, error)) {
		if (!partition->held || self->stream.dialect)
			return true;
		Buffer head = {0};
		add_value(self, partition->held, &head);
		buffer_add_byte(&head, '\n');
		size_t preamble;
		bool is_blank = !text_trim(buffer_text(&head)).size;
		bool ok = is_blank || stream_meet(&self->stream, self->options, buffer_text(&head), true,
		                                  &preamble, error) == MEETING_DONE;
		buffer_free(&head);
		if (!is_blank)
			return ok;
		partition_advance(&self->subscription, partition);
	}
	return false;
}

static void warn_once(KafkaSource *self, const char *message)
{
	if (!self->is_troubled)
		log_warning(self->options->log, "%s; trying again", message);
	self->is_troubled = true;
}

/* Whatever comes after this rings the doorbell again. */
static bool peek_all(KafkaSource *self, Error *error)
{
	Subscription *subscription = &self->subscription;
	eventfd_t rings;
	eventfd_read(subscription->doorbell, &rings);
	subscription->kafka.poll(subscription->client, 0);
	for (size_t i = 0; i < subscription->count; i++)
		if (!peek(self, &subscription->partitions[i], error))
			return false;
	return true;
}

static bool is_owed(const Partition *partition)
{
	return partition->next < partition->stop;
}

static bool any_is_owed(const Subscription *subscription)
{
	for (size_t i = 0; i < subscription->count; i++)
		if (is_owed(&subscription->partitions[i]))
			return true;
	return false;
}

/* Messages are owed, and none has come. */
static bool keep_waiting(KafkaSource *self, Error *error)
{
	const Subscription *subscription = &self->subscription;
	int64_t now = clock_steady();
	if (!self->waiting_since)
		self->waiting_since = now;
	self->source.look_at = now + ASK_FOR;
	if (now - self->waiting_since < GIVE_UP_AFTER)
		return true;
	error_set(error, STATUS_FAILED, "cannot read %s: %s", subscription->name,
	          *subscription->trouble ? subscription->trouble : "the brokers send nothing");
	if (self->options->follow)
		warn_once(self, error->message);
	return self->options->follow;
}

static bool discover(KafkaSource *self, Error *error)
{
	Subscription *subscription = &self->subscription;
	bool follow = self->options->follow;
	size_t before = subscription->count;
	Discovery result = subscription_discover(subscription, follow ? ASK_FOR : GIVE_UP_AFTER, error);
	self->discover_at = clock_steady() + (result == DISCOVERY_DONE ? DISCOVER_EVERY : RETRY_AFTER);
	if (result == DISCOVERY_LATER && follow) {
		warn_once(self, error->message);
		return true;
	}
	self->is_troubled = false;
	*subscription->trouble = '\0';
	self->source.moved |= subscription->count != before;
	return result == DISCOVERY_DONE;
}

static void note_ends(KafkaSource *self)
{
	Subscription *subscription = &self->subscription;
	for (size_t i = 0; i < subscription->count; i++) {
		Partition *partition = &subscription->partitions[i];
		int64_t oldest, end;
		/* What the last fetch said, which costs no request. */
		if (self->options->follow &&
		    !subscription->kafka.get_watermark_offsets(subscription->client, partition->topic->name,
		                                               partition->id, &oldest, &end))
			partition->end = GREATER(partition->end, end);
		if (self->options->follow && partition->held)
			partition->end = GREATER(partition->end, partition->next + 1);
		partition->stop = partition->queue ? partition->end : partition->next;
	}
}

static bool await_first_message(KafkaSource *self, Error *error)
{
	while (peek_all(self, error)) {
		if (self->stream.dialect || !any_is_owed(&self->subscription))
			return true;
		if (!keep_waiting(self, error))
			break;
		poll(&(struct pollfd){.fd = self->source.descriptor, .events = POLLIN}, 1,
		     ASK_FOR / MILLISECOND);
	}
	return false;
}

static bool refresh(Source *source, Error *error)
{
	KafkaSource *self = (KafkaSource *)source;
	if (source->ended)
		return true;
	if ((clock_steady() >= self->discover_at && !discover(self, error)) || !peek_all(self, error))
		return false;
	note_ends(self);
	source->look_at = self->discover_at;
	source->ended = !self->options->follow;
	return self->options->follow || await_first_message(self, error);
}

static uint64_t backlog(const Partition *partition)
{
	return partition->queue ? (uint64_t)GREATER(partition->end - partition->next, 0) : 0;
}

static bool ration(Source *source, uint64_t rows)
{
	Subscription *subscription = &((KafkaSource *)source)->subscription;
	uint64_t total = 0, counted = 0, given = 0;
	for (size_t i = 0; i < subscription->count; i++)
		total += backlog(&subscription->partitions[i]);
	/* Rounding the running sum makes the shares add up exactly. */
	for (size_t i = 0; i < subscription->count; i++) {
		Partition *partition = &subscription->partitions[i];
		counted += backlog(partition);
		uint64_t sum = total > rows ? (uint64_t)((__uint128_t)counted * rows / total) : counted;
		partition->stop = partition->next + (int64_t)(sum - given);
		given = sum;
	}
	return total > rows;
}

static void add_message(KafkaSource *self, const Partition *partition, Chunk *chunk)
{
	const rd_kafka_message_t *from = partition->held;
	Buffer *bytes = &chunk->bytes;
	int64_t millis = self->subscription.kafka.message_timestamp(from, NULL);
	bool has_time = millis >= 0 && millis <= LATEST_TIME / MILLISECOND;
	Message message = {.value_at = bytes->size,
	                   .has_key = from->key != NULL,
	                   .partition = partition->id,
	                   .offset = from->offset,
	                   .timestamp = has_time ? millis * MILLISECOND : TIME_MIN,
	                   .topic = partition->topic->name};
	add_value(self, from, bytes);
	message.value_size = bytes->size - message.value_at;
	message.key_at = bytes->size;
	message.key_size = from->key_len;
	if (from->key)
		buffer_add(bytes, (Text){from->key, from->key_len});
	RESERVE(chunk->messages, chunk->message_capacity, chunk->message_count + 1);
	chunk->messages[chunk->message_count++] = message;
}

static bool has_room(const Chunk *chunk)
{
	return chunk->bytes.size + chunk->message_count * sizeof(Message) < CHUNK_SIZE;
}

static bool gather(KafkaSource *self, Chunk *chunk, Error *error)
{
	Subscription *subscription = &self->subscription;
	for (size_t tried = 0; tried < subscription->count && has_room(chunk); tried++) {
		Partition *partition = &subscription->partitions[self->turn++ % subscription->count];
		while (partition->held && is_owed(partition) && has_room(chunk)) {
			add_message(self, partition, chunk);
			partition_advance(subscription, partition);
			if (!peek(self, partition, error))
				return false;
		}
	}
	return true;
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	(void)patience;
	KafkaSource *self = (KafkaSource *)source;
	const Subscription *subscription = &self->subscription;
	if (!peek_all(self, error) || !gather(self, chunk, error))
		return TAKE_FAILED;
	if (chunk->message_count) {
		chunk->stream = &self->stream;
		self->waiting_since = 0;
		source->look_at = 0;
		return TAKE_CHUNK;
	}
	if (any_is_owed(subscription))
		return keep_waiting(self, error) ? TAKE_WAIT : TAKE_FAILED;
	self->waiting_since = 0;
	source->look_at = self->options->follow ? self->discover_at : TIME_MAX;
	for (size_t i = 0; self->options->follow && i < subscription->count; i++)
		if (subscription->partitions[i].held)
			source->look_at = 0;
	return TAKE_CAUGHT_UP;
}

static json_t *save(Source *source)
{
	source->moved = false;
	return subscription_save(&((KafkaSource *)source)->subscription);
}

static void close_kafka(Source *source)
{
	KafkaSource *self = (KafkaSource *)source;
	transcoder_destroy(self->transcoder);
	subscription_close(&self->subscription);
	stream_free(&self->stream);
	free(self);
}

static Source *open_kafka(const char *address, const SourceOptions *options, const json_t *saved,
                          Error *error)
{
	static const SourceMethods methods = {
		.refresh = refresh, .ration = ration, .take = take, .save = save, .close = close_kafka};
	KafkaSource *self = allocate_zeroed(1, sizeof *self);
	bool ok = subscription_open(&self->subscription, address, options, saved, error);
	const char *name = self->subscription.name;
	if (ok && options->encoding) {
		self->transcoder = transcoder_create(options->encoding, name, options->log, error);
		ok = self->transcoder != NULL;
	}
	if (!ok) {
		close_kafka(&self->source);
		return NULL;
	}
	self->source =
		(Source){.methods = &methods, .name = name, .descriptor = self->subscription.doorbell};
	self->options = options;
	self->stream.name = name;
	return &self->source;
}

static bool check_address(const char *address, Error *error)
{
	Arena arena = {0};
	KafkaAddress parsed;
	bool ok = kafka_address_parse(address, &arena, &parsed, error);
	arena_free(&arena);
	return ok;
}

const Connector kafka_connector = {"kafka://", {.has_messages = true}, check_address, open_kafka};
