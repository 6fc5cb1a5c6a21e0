// SPDX-License-Identifier: GPL-2.0-only
/* Spins while CPython's structures hold nonsense. Its caller has the GIL, so nothing else minds. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define WORDS 24
#define MOST_CHANGES 4
#define NEXT_THREAD 1

struct change {
	volatile uint64_t *word;
	uint64_t was;
};

static struct change change(volatile uint64_t *word, uint64_t value)
{
	struct change made = { word, *word };

	*word = value;
	return made;
}

static uint64_t nonsense(uint64_t **objects, int count, uint64_t was)
{
	const uint64_t values[] = { 0, -1ULL << random() % 64, was ^ 1ULL << random() % 64,
				    random() % 100000, (uintptr_t)objects[random() % count] };

	return values[random() % 5];
}

/* No state is this thread's any more, and the search for one goes round in a circle. */
static int make_circle(uint64_t *state, struct change *changes)
{
	int made = 0;

	changes[made++] = change(state + NEXT_THREAD, (uintptr_t)state);
	for (int word = 0; word < WORDS && made < MOST_CHANGES; word++)
		if (state[word] == pthread_self())
			changes[made++] = change(state + word, 0);
	return made;
}

/* The first object is the thread's state. */
void scribble(uint64_t **objects, int count, int seconds, int seed)
{
	srandom(seed);
	for (time_t end = time(NULL) + seconds; time(NULL) <= end;) {
		struct change changes[MOST_CHANGES];
		int made = 0;

		if (random() % 2)
			made = make_circle(objects[0], changes);
		else
			while (made < MOST_CHANGES) {
				uint64_t *word = objects[random() % count] + random() % WORDS;

				changes[made++] = change(word, nonsense(objects, count, *word));
			}
		for (volatile int left = 200000; left; left--)
			;
		while (made--)
			*changes[made].word = changes[made].was;
	}
}
