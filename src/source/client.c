/* tcp://HOST:PORT and unix://PATH: lines from a server. Under --follow it calls again. */
#include "source/crowd.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#include "source/endpoint.h"

#define UNIX_SCHEME "unix://"
#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define ANSWER_WITHIN (10 * SECOND)

typedef struct Client {
	Source source;
	Crowd crowd;
	struct addrinfo *resolved; /* for TCP */
	struct addrinfo local;     /* for a Unix socket, with... */
	struct sockaddr_un path;
	const struct addrinfo *untried;
	int calling;     /* a socket that is connecting, or -1 */
	int64_t call_at; /* when to call next, or to give up on the call in hand */
	int64_t pause;
	int64_t connected_at; /* 0 while there is no connection */
	bool has_warned;
	bool is_done; /* it will not call again */
} Client;

static bool try_later(Client *client, const Error *cause)
{
	if (!client->crowd.options->follow)
		return false;
	if (!client->has_warned)
		log_warning(client->crowd.options->log, "%s; trying again", cause->message);
	client->has_warned = true;
	client->call_at = clock_steady() + client->pause;
	client->pause = LESSER(2 * client->pause, LONGEST_PAUSE);
	return true;
}

/* Calls the next address that will take a call. errno holds why the last one failed. */
static bool call_next(Client *client, Error *error)
{
	while (client->untried) {
		const struct addrinfo *place = client->untried;
		client->untried = place->ai_next;
		int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (descriptor < 0)
			continue;
		if (connect(descriptor, place->ai_addr, place->ai_addrlen) == 0 || errno == EINPROGRESS) {
			client->calling = descriptor;
			client->call_at = clock_steady() + ANSWER_WITHIN;
			return crowd_watch(&client->crowd, descriptor, EPOLLOUT, error);
		}
		int cause = errno;
		close(descriptor);
		errno = cause;
	}
	error_set_system(error, "cannot connect to %s", client->source.name);
	return try_later(client, error);
}

static bool call_first(Client *client, Error *error)
{
	if (client->local.ai_addr) {
		client->untried = &client->local;
		return call_next(client, error);
	}
	if (client->resolved)
		freeaddrinfo(client->resolved);
	client->untried = client->resolved = endpoint_resolve(client->source.name, SOCK_STREAM, error);
	return client->resolved ? call_next(client, error) : try_later(client, error);
}

static bool check_call(Client *client, Error *error)
{
	int descriptor = client->calling, cause = ETIMEDOUT;
	socklen_t size = sizeof cause;
	if (poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, 0) > 0)
		getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &cause, &size);
	else if (clock_steady() < client->call_at)
		return true;
	if (!crowd_watch(&client->crowd, descriptor, 0, error))
		return false;
	client->calling = -1;
	if (cause) {
		close(descriptor);
		errno = cause;
		return call_next(client, error);
	}
	socket_keep_alive(descriptor);
	client->connected_at = clock_steady();
	return crowd_add(&client->crowd, descriptor, client->source.name, error);
}

static void note_hang_up(Client *client)
{
	/* A server that hangs up at once is called no more often than one that is down. */
	if (clock_steady() - client->connected_at > client->pause) {
		client->pause = FIRST_PAUSE;
		client->has_warned = false;
	}
	client->connected_at = 0;
	Error cause;
	error_set(&cause, STATUS_FAILED, "%s closed the connection", client->source.name);
	client->is_done = client->is_done || !try_later(client, &cause);
}

static bool advance(Client *client, Error *error)
{
	if (client->connected_at && !client->crowd.open_count)
		note_hang_up(client);
	bool wants_call = !client->is_done && !client->connected_at;
	if (wants_call && client->calling < 0 && clock_steady() >= client->call_at &&
	    !call_first(client, error))
		return false;
	if (wants_call && client->calling >= 0 && !check_call(client, error))
		return false;
	int64_t due = crowd_due(&client->crowd);
	client->source.ended = client->is_done && !client->crowd.open_count && due == TIME_MAX;
	wants_call = !client->is_done && !client->connected_at;
	client->source.look_at = wants_call ? LESSER(due, client->call_at) : due;
	return true;
}

static bool refresh(Source *source, Error *error)
{
	Client *client = (Client *)source;
	crowd_sweep(&client->crowd);
	crowd_poll(&client->crowd);
	return crowd_meet(&client->crowd, error) && advance(client, error);
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	Client *client = (Client *)source;
	crowd_poll(&client->crowd);
	Take result = crowd_take(&client->crowd, chunk, patience, error);
	if (result == TAKE_FAILED || !advance(client, error))
		return TAKE_FAILED;
	return result == TAKE_WAIT && source->ended ? TAKE_ENDED : result;
}

static void stop(Source *source)
{
	Client *client = (Client *)source;
	client->is_done = true;
	crowd_stop(&client->crowd);
	source->look_at = 0;
}

static void close_client(Source *source)
{
	Client *client = (Client *)source;
	if (client->calling >= 0)
		close(client->calling);
	if (client->resolved)
		freeaddrinfo(client->resolved);
	crowd_free(&client->crowd);
	free((char *)source->name);
	free(client);
}

static Source *open_client(const char *address, const SourceOptions *options, const json_t *saved,
                           Error *error)
{
	static const SourceMethods methods = {
		.refresh = refresh, .take = take, .stop = stop, .close = close_client};
	(void)saved;
	Client *client = allocate(sizeof *client);
	*client = (Client){.source = {.methods = &methods, .name = copy_string(address)},
	                   .calling = -1,
	                   .pause = FIRST_PAUSE};
	if (!crowd_start(&client->crowd, options, error)) {
		close_client(&client->source);
		return NULL;
	}
	client->source.descriptor = client->crowd.poller;
	if (text_starts_with(text_of(address), UNIX_SCHEME)) {
		const char *path = address + strlen(UNIX_SCHEME);
		client->path.sun_family = AF_UNIX;
		memcpy(client->path.sun_path, path, strlen(path) + 1);
		client->local = (struct addrinfo){.ai_family = AF_UNIX,
		                                  .ai_addr = (struct sockaddr *)&client->path,
		                                  .ai_addrlen = sizeof client->path};
	}
	return &client->source;
}

static bool check_path(const char *address, Error *error)
{
	size_t size = strlen(address) - strlen(UNIX_SCHEME);
	size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
	return (size && size <= longest) ||
	       fail_usage(error, "%s needs a path of at most %zu bytes, as in unix:///run/app.sock",
	                  address, longest);
}

const Connector tcp_connector = {"tcp://", {.is_live = true}, endpoint_check_remote, open_client};
const Connector unix_connector = {UNIX_SCHEME, {.is_live = true}, check_path, open_client};
