#include "source/subscription.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RESET_SETTING "auto.offset.reset"
#define EXPIRED_REMEDY                                                                             \
	"to go on from the oldest message, add --kafka-option " RESET_SETTING "=earliest"

static void note_trouble(rd_kafka_t *client, int code, const char *reason, void *context)
{
	(void)client;
	Subscription *subscription = context;
	/* That all are down says less than why the last one is. */
	if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || !*subscription->trouble)
		snprintf(subscription->trouble, sizeof subscription->trouble, "%s", reason);
}

static rd_kafka_conf_t *configure(Subscription *subscription, const char *brokers, Error *error)
{
	/* Other requests queue behind a fetch, so that must not linger. The limit is per partition. */
	static const char *const defaults[] = {"fetch.wait.max.ms",
	                                       "100",
	                                       "queued.max.messages.kbytes",
	                                       "16384",
	                                       "reconnect.backoff.max.ms",
	                                       "2000",
	                                       RESET_SETTING,
	                                       "error",
	                                       NULL};
	static const char *const required[] = {"enable.auto.commit", "false", "enable.partition.eof",
	                                       "true", NULL};
	const Kafka *kafka = &subscription->kafka;
	KafkaSettings settings = {brokers, defaults, subscription->options->kafka_options,
	                          subscription->options->kafka_option_count, required};
	rd_kafka_conf_t *configuration = kafka_configure(kafka, &settings, error);
	if (!configuration)
		return NULL;
	/* The library would skip in silence, so the user's leave to skip is acted on here. */
	char reset[32] = "";
	size_t size = sizeof reset;
	kafka->conf_get(configuration, RESET_SETTING, reset, &size);
	subscription->skips_expired = strcmp(reset, "smallest") == 0;
	kafka->conf_set(configuration, RESET_SETTING, "error", NULL, 0);
	kafka->conf_set_opaque(configuration, subscription);
	kafka->conf_set_error_cb(configuration, note_trouble);
	return configuration;
}

bool subscription_open(Subscription *subscription, const char *address,
                       const SourceOptions *options, const json_t *saved, Error *error)
{
	*subscription = (Subscription){.options = options,
	                               .saved = json_deep_copy(saved),
	                               .doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
	if (subscription->doorbell < 0)
		return fail_system(error, "cannot wait for Kafka");
	Kafka *kafka = &subscription->kafka;
	Arena *arena = &subscription->arena;
	KafkaAddress parsed;
	if (!kafka_address_parse(address, arena, &parsed, error) || !kafka_load(kafka, error))
		return false;
	subscription->name = arena_string(arena, text_of(address));
	rd_kafka_conf_t *configuration = configure(subscription, parsed.brokers, error);
	if (configuration)
		subscription->client = kafka_connect(kafka, RD_KAFKA_CONSUMER, configuration, error);
	if (!subscription->client)
		return false;
	for (size_t i = 0; i < parsed.topic_count; i++) {
		const char *name = parsed.topics[i];
		rd_kafka_topic_t *handle = kafka->topic_new(subscription->client, name, NULL);
		if (!handle)
			return fail(error, "cannot read the topic %s: %s", name,
			            kafka->err2str(kafka->last_error()));
		*ARENA_PUSH(arena, subscription->topics, subscription->topic_count) =
			(Topic){.name = name, .handle = handle};
	}
	return true;
}

void subscription_close(Subscription *subscription)
{
	const Kafka *kafka = &subscription->kafka;
	for (size_t i = 0; i < subscription->count; i++) {
		Partition *partition = &subscription->partitions[i];
		if (partition->held)
			kafka->message_destroy(partition->held);
		if (partition->queue) {
			kafka->consume_stop(partition->topic->handle, partition->id);
			kafka->queue_destroy(partition->queue);
		}
	}
	for (size_t i = 0; i < subscription->topic_count; i++)
		kafka->topic_destroy(subscription->topics[i].handle);
	if (subscription->client)
		kafka->destroy(subscription->client);
	if (subscription->doorbell >= 0)
		close(subscription->doorbell);
	json_decref(subscription->saved);
	arena_free(&subscription->arena);
}

/* The address may have been respelt, with other brokers or more topics of the same cluster. */
static const json_t *saved_offsets(const Subscription *subscription, const Topic *topic)
{
	const json_t *found = NULL;
	const char *name;
	json_t *position;
	json_object_foreach (subscription->saved, name, position) {
		const char *cluster = json_string_value(json_object_get(position, "cluster"));
		const json_t *offsets = json_object_get(json_object_get(position, "offsets"), topic->name);
		if (offsets && strcmp(name, subscription->name) == 0)
			return offsets;
		if (offsets && cluster && subscription->cluster &&
		    strcmp(cluster, subscription->cluster) == 0)
			found = offsets;
	}
	return found;
}

static Discovery postpone(Subscription *subscription, rd_kafka_resp_err_t code, Error *error)
{
	subscription->kafka.poll(subscription->client, 0);
	error_set(error, STATUS_FAILED, "cannot read %s: %s", subscription->name,
	          *subscription->trouble ? subscription->trouble : subscription->kafka.err2str(code));
	return DISCOVERY_LATER;
}

static bool check_position(const Subscription *subscription, Partition *partition, int64_t oldest,
                           Error *error)
{
	const char *topic = partition->topic->name;
	if (partition->next < oldest)
		error_set(error, STATUS_FAILED,
		          "%s partition %d: offsets %" PRId64 " to %" PRId64
		          " expired before they were read",
		          topic, partition->id, partition->next, oldest - 1);
	else if (partition->next > partition->end)
		error_set(error, STATUS_FAILED,
		          "%s partition %d ends at offset %" PRId64 ", but the checkpoint is at %" PRId64
		          ", so it was truncated or made anew",
		          topic, partition->id, partition->end, partition->next);
	else
		return true;
	Error cause = *error;
	if (!subscription->skips_expired)
		return fail(error, "%s; " EXPIRED_REMEDY, cause.message);
	log_warning(subscription->options->log, "%s; going on from the oldest message", cause.message);
	partition->next = oldest;
	return true;
}

static Discovery add_partition(Subscription *subscription, Topic *topic, bool from_latest,
                               int timeout_ms, Error *error)
{
	Partition partition = {.topic = topic, .id = topic->partition_count};
	int64_t oldest;
	rd_kafka_resp_err_t code = subscription->kafka.query_watermark_offsets(
		subscription->client, topic->name, partition.id, &oldest, &partition.end, timeout_ms);
	if (code)
		return postpone(subscription, code, error);
	const json_t *saved = json_array_get(saved_offsets(subscription, topic), partition.id);
	partition.next = saved ? json_integer_value(saved) : from_latest ? partition.end : oldest;
	if (!check_position(subscription, &partition, oldest, error))
		return DISCOVERY_FAILED;
	*ARENA_PUSH(&subscription->arena, subscription->partitions, subscription->count) = partition;
	topic->partition_count++;
	return DISCOVERY_DONE;
}

static void learn_cluster(Subscription *subscription)
{
	if (subscription->cluster)
		return;
	char *id = subscription->kafka.clusterid(subscription->client, 0);
	if (id && text_is_utf8(text_of(id)))
		subscription->cluster = arena_string(&subscription->arena, text_of(id));
	if (id)
		subscription->kafka.mem_free(subscription->client, id);
}

static Discovery discover_topic(Subscription *subscription, Topic *topic, int timeout_ms,
                                Error *error)
{
	const Kafka *kafka = &subscription->kafka;
	const struct rd_kafka_metadata *metadata;
	rd_kafka_resp_err_t code =
		kafka->metadata(subscription->client, false, topic->handle, &metadata, timeout_ms);
	if (code)
		return postpone(subscription, code, error);
	code = metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
	int count = code ? 0 : metadata->topics[0].partition_cnt;
	kafka->metadata_destroy(metadata);
	if (code) {
		error_set(error, STATUS_FAILED, "cannot read the topic %s: %s", topic->name,
		          kafka->err2str(code));
		return DISCOVERY_LATER;
	}
	learn_cluster(subscription);
	/* Partitions that appear later are wholly new, so they are read from their start. */
	bool from_latest = subscription->options->kafka_from_latest && !topic->is_known &&
	                   !saved_offsets(subscription, topic);
	Discovery result = DISCOVERY_DONE;
	while (result == DISCOVERY_DONE && topic->partition_count < count)
		result = add_partition(subscription, topic, from_latest, timeout_ms, error);
	topic->is_known |= result == DISCOVERY_DONE;
	return result;
}

static bool start_fetching(Subscription *subscription, Partition *partition, Error *error)
{
	static const uint64_t ring = 1;
	const Kafka *kafka = &subscription->kafka;
	partition->queue = kafka->queue_new(subscription->client);
	kafka->queue_io_event_enable(partition->queue, subscription->doorbell, &ring, sizeof ring);
	return kafka->consume_start_queue(partition->topic->handle, partition->id, partition->next,
	                                  partition->queue) == 0 ||
	       fail(error, "cannot read %s partition %d: %s", partition->topic->name, partition->id,
	            kafka->err2str(kafka->last_error()));
}

Discovery subscription_discover(Subscription *subscription, int64_t timeout, Error *error)
{
	Discovery result = DISCOVERY_DONE;
	for (size_t i = 0; result == DISCOVERY_DONE && i < subscription->topic_count; i++)
		result = discover_topic(subscription, &subscription->topics[i],
		                        (int)(timeout / MILLISECOND), error);
	/* Starting some without the rest would let them move the watermark alone. */
	for (size_t i = 0; result == DISCOVERY_DONE && i < subscription->count; i++)
		if (!subscription->partitions[i].queue &&
		    !start_fetching(subscription, &subscription->partitions[i], error))
			result = DISCOVERY_FAILED;
	return result;
}

/* The library retries whatever can pass, so the other errors that reach a queue are final. */
static bool note_event(Subscription *subscription, Partition *partition,
                       const rd_kafka_message_t *event, Error *error)
{
	const char *topic = partition->topic->name;
	switch (event->err) {
	case RD_KAFKA_RESP_ERR__PARTITION_EOF:
		/* Compaction and the markers of transactions leave offsets with no message. */
		partition->next = GREATER(partition->next, event->offset);
		return true;
	case RD_KAFKA_RESP_ERR__TRANSPORT:
	case RD_KAFKA_RESP_ERR__TIMED_OUT:
		return true;
	case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
	case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
		return fail(error, "%s partition %d: offset %" PRId64 " expired before it was read; %s",
		            topic, partition->id, partition->next,
		            subscription->skips_expired ? "run the command again" : EXPIRED_REMEDY);
	default:
		return fail(error, "cannot read %s partition %d at offset %" PRId64 ": %s", topic,
		            partition->id, partition->next, subscription->kafka.err2str(event->err));
	}
}

bool partition_peek(Subscription *subscription, Partition *partition, Error *error)
{
	while (!partition->held && partition->queue) {
		rd_kafka_message_t *message = subscription->kafka.consume_queue(partition->queue, 0);
		if (!message)
			break;
		if (!message->err && message->offset >= partition->next) {
			partition->held = message;
			partition->next = message->offset;
			break;
		}
		bool ok = !message->err || note_event(subscription, partition, message, error);
		subscription->kafka.message_destroy(message);
		if (!ok)
			return false;
	}
	return true;
}

void partition_advance(Subscription *subscription, Partition *partition)
{
	subscription->kafka.message_destroy(partition->held);
	partition->held = NULL;
	partition->next++;
}

json_t *subscription_save(const Subscription *subscription)
{
	json_t *topics = json_object();
	for (size_t t = 0; t < subscription->topic_count; t++) {
		const Topic *topic = &subscription->topics[t];
		const json_t *saved = saved_offsets(subscription, topic);
		/* A topic that has not been reached yet keeps what it had. */
		json_t *offsets = topic->is_known ? json_array() : json_deep_copy(saved);
		for (size_t i = 0; topic->is_known && i < subscription->count; i++)
			if (subscription->partitions[i].topic == topic)
				json_array_append_new(offsets, json_integer(subscription->partitions[i].next));
		if (offsets)
			json_object_set_new(topics, topic->name, offsets);
	}
	return json_pack("{ss* so}", "cluster", subscription->cluster, "offsets", topics);
}
