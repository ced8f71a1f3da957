/*
 * A Kafka topic, with a message for each row. The producer is idempotent, so its own retries repeat
 * nothing; a delivery that comes again after a crash does. A delivery ends when the brokers have
 * acknowledged every message.
 */
#include "base/kafka.h"

#include "base/pack.h"
#include "sink/sink.h"

enum {
	POLL_MILLISECONDS = 100
};

typedef struct KafkaSink {
	Sink sink;
	Kafka kafka;
	Arena arena;
	rd_kafka_t *producer;
	rd_kafka_topic_t *topic;
	rd_kafka_resp_err_t failure; /* the first */
} KafkaSink;

/* Flushing succeeds even when a message has failed; only this report tells. */
static void note_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *context)
{
	(void)producer;
	KafkaSink *self = context;
	if (!self->failure)
		self->failure = message->err;
}

static bool fail_delivery(const KafkaSink *self, rd_kafka_resp_err_t cause, Error *error)
{
	bool unreached = cause == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
	return fail(error, "cannot deliver to %s: %s%s", self->sink.address, self->kafka.err2str(cause),
	            unreached ? "; check that the brokers are up, or wait longer with --kafka-option "
	                        "message.timeout.ms=N"
	                      : "");
}

static bool begin(Sink *sink, Error *error)
{
	static const char *const defaults[] = {
		"message.timeout.ms",
		"60000", /* how long a broker may be down */
		"partitioner",
		"murmur2_random", /* as Java's, and so Spark's */
		"queue.buffering.max.kbytes",
		"32768",
		NULL,
	};
	static const char *const required[] = {"enable.idempotence", "true", NULL};
	KafkaSink *self = (KafkaSink *)sink;
	KafkaAddress address;
	if (self->topic)
		return true;
	if (!kafka_address_parse(sink->address, &self->arena, &address, error) ||
	    !kafka_load(&self->kafka, error))
		return false;
	KafkaSettings settings = {address.brokers, defaults, sink->options.kafka_options,
	                          sink->options.kafka_option_count, required};
	rd_kafka_conf_t *configuration = kafka_configure(&self->kafka, &settings, error);
	if (!configuration)
		return false;
	self->kafka.conf_set_opaque(configuration, self);
	self->kafka.conf_set_dr_msg_cb(configuration, note_delivery);
	self->producer = kafka_connect(&self->kafka, RD_KAFKA_PRODUCER, configuration, error);
	if (!self->producer)
		return false;
	self->topic = self->kafka.topic_new(self->producer, address.topics[0], NULL);
	return self->topic || fail_delivery(self, self->kafka.last_error(), error);
}

/* A topic always takes more, but a mistake in the options should show before any input is read. */
static bool inspect(Sink *sink, bool *occupied, Error *error)
{
	*occupied = false;
	return begin(sink, error);
}

static bool produce(KafkaSink *self, Text key, Text value, Error *error)
{
	while (self->kafka.produce(self->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
	                           (void *)value.bytes, value.size, key.size ? key.bytes : NULL,
	                           key.size, NULL) != 0) {
		rd_kafka_resp_err_t cause = self->failure ? self->failure : self->kafka.last_error();
		if (cause != RD_KAFKA_RESP_ERR__QUEUE_FULL)
			return fail_delivery(self, cause, error);
		self->kafka.poll(self->producer, POLL_MILLISECONDS);
	}
	return true;
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	KafkaSink *self = (KafkaSink *)sink;
	for (Unpacker in = {rows, false}; in.rest.size && !in.broken;) {
		Text key = unpack_text(&in), line = unpack_text(&in);
		line.size -= line.size > 0; /* its line end */
		if (!produce(self, key, line, error))
			return false;
	}
	self->kafka.poll(self->producer, 0);
	return !self->failure || fail_delivery(self, self->failure, error);
}

static bool end(Sink *sink, Error *error)
{
	KafkaSink *self = (KafkaSink *)sink;
	while (!self->failure && self->kafka.outq_len(self->producer) > 0)
		self->kafka.flush(self->producer, POLL_MILLISECONDS);
	return !self->failure || fail_delivery(self, self->failure, error);
}

static void close_sink(Sink *sink)
{
	KafkaSink *self = (KafkaSink *)sink;
	if (self->producer) {
		self->kafka.purge(self->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
		self->kafka.poll(self->producer, 0);
		if (self->topic)
			self->kafka.topic_destroy(self->topic);
		self->kafka.destroy(self->producer);
	}
	arena_free(&self->arena);
}

const SinkMethods kafka_sink = {
	.name = "kafka",
	.size = sizeof(KafkaSink),
	.immediate = true,
	.inspect = inspect,
	.begin = begin,
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
