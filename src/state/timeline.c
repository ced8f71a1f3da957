/*
 * A B+tree. A lone leaf starts with room for one moment and doubles until it is full size. Nodes
 * are never merged, only dropped when empty, which suits items that leave oldest first.
 */
#include "state/timeline.h"

typedef TimelineNode Node;

static size_t node_size(unsigned capacity)
{
	return sizeof(Node) + capacity * sizeof(Moment);
}

static Node *make_node(Slab *slab, unsigned capacity, unsigned height, const Moment *moments,
                       unsigned count)
{
	Node *node = slab_take(slab, node_size(capacity));
	*node = (Node){(uint16_t)count, (uint16_t)capacity, (uint16_t)height};
	memcpy(node->moments, moments, count * sizeof *moments);
	return node;
}

static void drop_node(Slab *slab, Node *node)
{
	slab_give(slab, node, node_size(node->capacity));
}

static Moment summary(Node *node)
{
	return (Moment){node->moments[node->count - 1].time, node};
}

/* Counting all of a short node beats the mispredicted branches of a binary search. */
static unsigned count_before(const Node *node, int64_t time)
{
	unsigned count = 0;
	for (unsigned i = 0; i < node->count; i++)
		count += node->moments[i].time < time;
	return count;
}

/* Returns the node's new right sibling, if it had to split. */
static Node *put(Slab *slab, Node **link, unsigned at, Moment moment)
{
	Node *node = *link, *sibling = NULL;
	if (node->count == TIMELINE_FANOUT) {
		node->count = TIMELINE_FANOUT / 2 + 1;
		sibling = make_node(slab, TIMELINE_FANOUT, node->height, node->moments + node->count,
		                    TIMELINE_FANOUT / 2);
		if (at >= node->count) {
			at -= node->count;
			node = sibling;
		}
	} else if (node->count == node->capacity) {
		*link = make_node(slab, node->capacity * 2 + 1, 0, node->moments, node->count);
		drop_node(slab, node);
		node = *link;
	}
	if (at < node->count)
		memmove(node->moments + at + 1, node->moments + at, (node->count - at) * sizeof moment);
	node->moments[at] = moment;
	node->count++;
	return sibling;
}

static Node *insert(Slab *slab, Node **link, Moment moment)
{
	Node *node = *link;
	bool is_last = moment.time >= summary(node).time;
	unsigned at = is_last ? node->count : count_before(node, moment.time + 1);
	if (node->height == 0)
		return put(slab, link, at, moment);
	at -= is_last;
	Node *child = node->moments[at].item;
	Node *sibling = insert(slab, &child, moment);
	node->moments[at] = summary(child);
	return sibling ? put(slab, link, at + 1, summary(sibling)) : NULL;
}

void timeline_add(Timeline *timeline, Slab *slab, Moment moment)
{
	timeline->count++;
	if (!timeline->root) {
		timeline->root = make_node(slab, 1, 0, &moment, 1);
		return;
	}
	Node *sibling = insert(slab, &timeline->root, moment);
	if (sibling) {
		Moment halves[] = {summary(timeline->root), summary(sibling)};
		timeline->root = make_node(slab, TIMELINE_FANOUT, sibling->height + 1, halves, 2);
	}
}

static const Moment *moment_at(const TimelineCursor *cursor, unsigned level)
{
	const Node *node = cursor->path[level].node;
	unsigned at = cursor->path[level].at;
	return at < node->count ? &node->moments[at] : NULL;
}

static const Moment *descend(TimelineCursor *cursor, Node *node, int64_t from)
{
	for (;;) {
		unsigned level = node->height, at = count_before(node, from);
		at -= level > 0 && at == node->count;
		cursor->path[level].node = node;
		cursor->path[level].at = at;
		if (level == 0)
			return moment_at(cursor, 0);
		node = node->moments[at].item;
	}
}

const Moment *timeline_seek(const Timeline *timeline, int64_t from, TimelineCursor *cursor)
{
	cursor->height = timeline->root ? timeline->root->height : 0;
	cursor->path[0].node = NULL;
	cursor->path[0].at = 0;
	return timeline->root ? descend(cursor, timeline->root, from) : NULL;
}

/* Completes a path that is right from `level` up, but may have run off that node's end. */
static const Moment *resume(TimelineCursor *cursor, unsigned level)
{
	const Moment *moment;
	while (!(moment = moment_at(cursor, level))) {
		if (level == cursor->height)
			return level ? descend(cursor, cursor->path[level].node, INT64_MAX) : NULL;
		cursor->path[++level].at++;
	}
	return level ? descend(cursor, moment->item, INT64_MIN) : moment;
}

const Moment *timeline_next(TimelineCursor *cursor)
{
	cursor->path[0].at++;
	return resume(cursor, 0);
}

const Moment *timeline_previous(TimelineCursor *cursor)
{
	unsigned level = 0;
	while (cursor->path[level].at == 0)
		if (level++ == cursor->height)
			return NULL;
	cursor->path[level].at--;
	for (; level > 0; level--) {
		Node *child = cursor->path[level].node->moments[cursor->path[level].at].item;
		cursor->path[level - 1].node = child;
		cursor->path[level - 1].at = child->count - 1U;
	}
	return moment_at(cursor, 0);
}

const Moment *timeline_remove(Timeline *timeline, Slab *slab, TimelineCursor *cursor)
{
	if (--timeline->count == 0) {
		for (unsigned level = 0; level <= cursor->height; level++)
			drop_node(slab, cursor->path[level].node);
		timeline->root = NULL;
		return timeline_first(timeline, cursor);
	}
	unsigned level = 0;
	for (; cursor->path[level].node->count == 1; level++)
		drop_node(slab, cursor->path[level].node);
	Node *node = cursor->path[level].node;
	Moment *gone = &node->moments[cursor->path[level].at];
	memmove(gone, gone + 1, (--node->count - cursor->path[level].at) * sizeof *gone);
	for (unsigned up = level + 1; up <= cursor->height; up++)
		cursor->path[up].node->moments[cursor->path[up].at] = summary(cursor->path[up - 1].node);

	const Moment *next = resume(cursor, level);
	for (; cursor->height > 0 && timeline->root->count == 1; cursor->height--) {
		drop_node(slab, timeline->root);
		timeline->root = cursor->path[cursor->height - 1].node;
	}
	return next;
}
