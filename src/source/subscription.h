/*
 * The partitions of some Kafka topics, each with its own queue of fetched messages. weir joins no
 * consumer group: the offsets are the checkpoint's.
 */
#ifndef WEIR_SOURCE_SUBSCRIPTION_H
#define WEIR_SOURCE_SUBSCRIPTION_H

#include "base/kafka.h"
#include "source/connector.h"

typedef struct Topic {
	const char *name;
	rd_kafka_topic_t *handle;
	int32_t partition_count;
	bool is_known; /* its partitions have all been found, once */
} Topic;

typedef struct Partition {
	const Topic *topic;
	int32_t id;
	rd_kafka_queue_t *queue;  /* NULL until fetching starts */
	rd_kafka_message_t *held; /* the first of the queue */
	int64_t next;             /* all before this offset have been taken */
	int64_t end;              /* as the last refresh found it */
	int64_t stop;             /* where this batch's share ends */
} Partition;

typedef struct Subscription {
	Kafka kafka;
	const SourceOptions *options;
	const char *name;
	Arena arena;
	json_t *saved; /* what all the input's sources saved; it may be NULL */
	rd_kafka_t *client;
	int doorbell; /* an eventfd, rung when an empty queue gets something */
	Topic *topics;
	size_t topic_count;
	Partition *partitions;
	size_t count;
	const char *cluster;
	bool skips_expired;
	char trouble[512]; /* the library's latest complaint; empty if none */
} Subscription;

/* Even after a failure it must be closed. */
bool subscription_open(Subscription *subscription, const char *address,
                       const SourceOptions *options, const json_t *saved, Error *error);
void subscription_close(Subscription *subscription);

typedef enum Discovery {
	DISCOVERY_DONE,
	DISCOVERY_LATER, /* the error says why, and it may pass */
	DISCOVERY_FAILED,
} Discovery;

/* Asks the brokers for new partitions, and starts to fetch them. */
Discovery subscription_discover(Subscription *subscription, int64_t timeout, Error *error);

/* Fills `held`, if a message has come. */
bool partition_peek(Subscription *subscription, Partition *partition, Error *error);
void partition_advance(Subscription *subscription, Partition *partition);

json_t *subscription_save(const Subscription *subscription);

#endif
