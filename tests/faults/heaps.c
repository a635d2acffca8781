// SPDX-License-Identifier: GPL-2.0
/* A heap that lasts from one command to the next. */
#include "puppet.h"

struct parcel {
	struct parcel *next;
	size_t size;
};

static struct objpool_heap *heap;
static struct parcel *held;

static int heap_create(unsigned long n)
{
	if (heap)
		return -EEXIST;
	heap = puppet_new_heap();
	return heap ? 0 : -EINVAL;
}

/* Hold an object of @n bytes. */
static int heap_alloc(unsigned long n)
{
	struct parcel *parcel;

	if (!heap || n < sizeof(*parcel))
		return -EINVAL;
	parcel = objpool_heap_alloc(heap, n, GFP_KERNEL);
	if (!parcel)
		return -ENOMEM;
	*parcel = (struct parcel){ held, n };
	held = parcel;
	return 0;
}

static int heap_free(unsigned long n)
{
	while (held) {
		struct parcel *parcel = held;

		held = parcel->next;
		objpool_heap_free(heap, parcel, parcel->size);
	}
	return 0;
}

static int heap_destroy(unsigned long n)
{
	objpool_heap_destroy(heap);
	heap = NULL;
	held = NULL;
	return 0;
}

/* The module's exit does not destroy this heap. */
const struct command puppet_heaps[] = {
	{ "heap-create", heap_create },
	{ "heap-alloc", heap_alloc },
	{ "heap-free", heap_free },
	{ "heap-destroy", heap_destroy },
	{}
};
