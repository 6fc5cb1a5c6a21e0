// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/resolving.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>

static struct resolving *self(struct file_source *source)
{
	return container_of(source, struct resolving, source);
}

struct file_reader *resolving_read_self(void)
{
	static const struct names_options options = { .recording = true };
	struct binary *binary;

	if (binary_open(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "self", &binary))
		abort();
	return file_reader_create(binary, &options, true);
}

static void want(struct file_source *source, struct mapped_file *file)
{
	struct resolving *resolving = self(source);

	resolving->wants++;
	if (!resolving->slow)
		resolver_give_file(resolving->resolver, file->id,
				   file->id == FILE_SELF ? resolving_read_self() : NULL,
				   UNNAMED_FILE_DAMAGED);
}

static void discard(struct file_source *source, struct file_reader *reader)
{
	self(source)->discards++;
	file_reader_destroy(reader);
}

static bool unused(struct file_source *source, struct mapped_file *file)
{
	if (file->id <= FILE_SELF)
		*vector_add(&self(source)->unused) = file->id;
	return true;
}

void resolving_start(struct resolving *resolving, struct resolver_options options)
{
	static const uint32_t event_of_source[] = { 0, 0, 1 };

	*resolving = (struct resolving){
		.source = { .want = want, .discard = discard, .unused = unused },
	};
	captured_init(&resolving->out);
	options.sink = options.sink ?: &resolving->out.sink;
	options.files = &resolving->source;
	options.event_of_source = event_of_source;
	options.sources = ARRAY_SIZE(event_of_source);
	resolving->resolver = resolver_create(&options);
	feed_file(resolving->resolver, FILE_A, "a");
	feed_file(resolving->resolver, FILE_B, "b");
	feed_file(resolving->resolver, FILE_SELF, "self");
}

void resolving_stop(struct resolving *resolving)
{
	resolver_destroy(resolving->resolver);
	captured_clear(&resolving->out);
	free(resolving->unused.items);
}

void resolving_map(struct resolving *resolving, uint32_t space, uint32_t generation, uint32_t file,
		   uint64_t start, uint64_t size, uint64_t offset)
{
	feed_mapping(resolving->resolver, (struct ksonde_mapping_record){
						  .space = space,
						  .generation = generation,
						  .start = start,
						  .end = start + size,
						  .offset = offset,
						  .file = file,
					  });
}

/* The first object is the program. */
static int find_code(struct dl_phdr_info *object, size_t size, void *context)
{
	struct ksonde_mapping_record *mapping = context;

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		if (object->dlpi_phdr[i].p_type != PT_LOAD ||
		    !(object->dlpi_phdr[i].p_flags & PF_X))
			continue;
		mapping->start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
		mapping->end = mapping->start + object->dlpi_phdr[i].p_memsz;
		mapping->offset = object->dlpi_phdr[i].p_offset;
	}
	return 1;
}

void resolving_map_self(struct resolving *resolving, uint32_t space, uint32_t generation)
{
	struct ksonde_mapping_record mapping = {
		.space = space,
		.generation = generation,
		.file = FILE_SELF,
	};

	dl_iterate_phdr(find_code, &mapping);
	feed_mapping(resolving->resolver, mapping);
}

const char *resolving_last(const struct resolving *resolving)
{
	size_t count = resolving->out.samples.count;

	return count ? resolving->out.samples.items[count - 1].stack : "none";
}

const char *resolving_sample_of(struct resolving *resolving, uint32_t space, uint32_t generation,
				const uint64_t *frames, size_t count)
{
	const struct ksonde_sample head = {
		.pid = space,
		.tid = space,
		.space = space,
		.generation = generation,
		.user_frames = count,
		.user_end = KSONDE_END_COMPLETE,
	};

	feed_sample(resolving->resolver, &head, frames, 0, NULL, 0);
	return resolving_last(resolving);
}
