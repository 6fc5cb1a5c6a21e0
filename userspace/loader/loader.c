// SPDX-License-Identifier: GPL-2.0-only
#include "loader/loader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "loader/file_jobs.h"

/* For the jobs' own descriptors, debug files and the cache. */
#define SPARE_DESCRIPTORS_SHARE 4

/* What is read before the run takes no CPU from the target, but may be read in vain. */
#define READ_AHEAD_FILES 16
#define READ_AHEAD_BYTES (32 << 20)

struct held_file {
	uint32_t id;
	int fd; /* or -1; jobs borrow it */
	char *path;
	struct file_stamp stamp;
	struct loaded_table *table;
	unsigned int jobs;
	unsigned int opens; /* jobs that may yet bring a descriptor */
	bool needs_table;
	bool binding;
	bool wanted; /* by the resolver, and no read has begun */
	bool reading;
	bool kept; /* in the store */
	bool in_use;
	bool ended;
	bool early; /* named before the run */
};

struct loader {
	struct file_source source;
	struct loader_options options;
	string_list debug_directories; /* a worker that is left behind outlives the caller's */
	struct names_options names;
	atomic_size_t dwarf_room;
	struct resolver *resolver;
	struct tables *tables;
	struct idmap files;
	size_t awaited_jobs;
	size_t files_read_ahead;
	uint64_t bytes_read_ahead;
	rlim_t fd_ceiling;
	bool prepared;
};

static void advance(struct loader *loader, struct held_file *file);

static struct file_job *job_of(struct job *job)
{
	return container_of(job, struct file_job, job);
}

static struct file_job *new_job(struct loader *loader, const struct job_type *type,
				struct held_file *file)
{
	struct file_job *job = xmalloc(sizeof(*job));

	*job = (struct file_job){
		.job.type = type,
		.loader = loader,
		.owner = file,
		.session = loader->options.session,
		.tables = loader->tables,
		.store = loader->options.store,
		.names = &loader->names,
		.fd = -1,
	};
	if (file) {
		job->file = file->id;
		job->path = xstrdup(file->path);
		job->stamp = file->stamp;
		job->awaited = file->early;
		file->jobs++;
	}
	return job;
}

static void submit(struct file_job *job)
{
	job->loader->awaited_jobs += job->awaited;
	workers_submit(job->loader->options.workers, &job->job);
}

static void lend(struct loader *loader, const struct job_type *type, struct held_file *file)
{
	struct file_job *job = new_job(loader, type, file);

	job->fd = file->fd;
	job->awaited |= type->queue == QUEUE_STORE;
	submit(job);
}

static void stop_awaiting(struct job *base)
{
	struct file_job *job = job_of(base);

	job->loader->awaited_jobs -= job->awaited;
	job->awaited = false;
}

static void end_job(struct job *base)
{
	struct file_job *job = job_of(base);

	if (job->owner) {
		job->owner->jobs--;
		advance(job->loader, job->owner);
	}
	stop_awaiting(base);
	error_free(job->error);
	free(job->path);
	free(job);
}

static void finish_close(struct job *job)
{
	/* It has not run if the workers were dismissed first. */
	file_job_close(job, NULL);
	end_job(job);
}

static void close_later(struct loader *loader, int fd, struct file_reader *reader)
{
	static const struct job_type closing = { QUEUE_DESCRIPTORS, file_job_close, stop_awaiting,
						 finish_close };
	struct file_job *job = new_job(loader, &closing, NULL);

	job->fd = fd;
	job->reader = reader;
	submit(job);
}

static void give(struct loader *loader, const struct held_file *file, struct file_reader *reader,
		 enum unnamed_cause cause)
{
	if (loader->resolver)
		resolver_give_file(loader->resolver, file->id, reader, cause);
	else if (reader)
		close_later(loader, -1, reader);
}

static void note_overdue(struct job *base)
{
	struct file_job *job = job_of(base);

	stop_awaiting(base);
	notice_once(
		job->loader->options.notices, NOTICE_SLOW_FILE,
		"%s could not be read in time, so its code may lack names; check its file system",
		job->path);
}

static void note_no_descriptors(struct loader *loader)
{
	notice_once(
		loader->options.notices, NOTICE_DESCRIPTORS,
		"too many files are mapped to keep them all open, so some code lacks names; raise ulimit -n");
}

static void open_overdue(struct job *base)
{
	struct file_job *job = job_of(base);

	note_overdue(base);
	job->owner->opens--;
	advance(job->loader, job->owner);
}

static void finish_open(struct job *base)
{
	struct file_job *job = job_of(base);
	struct held_file *file = job->owner;
	bool too_many = job->error ? job->error->code == EMFILE :
				     job->fd >= 0 && (rlim_t)job->fd >= job->loader->fd_ceiling;

	file->opens -= !base->overdue;
	if (too_many && file->fd < 0)
		note_no_descriptors(job->loader);
	if (!job->error && job->fd >= 0) {
		file->stamp.contents = file->stamp.contents ?: job->stamp.contents;
		if (file->fd >= 0 || too_many)
			close_later(job->loader, job->fd, NULL);
		else
			file->fd = job->fd;
	}
	end_job(base);
}

static void finish_bind(struct job *base)
{
	struct file_job *job = job_of(base);

	job->owner->binding = false;
	if (job->table)
		job->owner->table = job->table;
	if (job->error && job->error->code == EDQUOT)
		notice_once(
			job->loader->options.notices, NOTICE_TABLE_QUOTA,
			"the unwind tables outgrew their quota at %s, so some stacks are copied, which costs more; raise --table-quota",
			job->path);
	end_job(base);
}

static void finish_keep(struct job *base)
{
	struct file_job *job = job_of(base);

	if (job->error)
		notice_once(job->loader->options.notices, NOTICE_STORE, "%s", job->error->message);
	end_job(base);
}

static void keep(struct loader *loader, struct held_file *file)
{
	static const struct job_type keeping = { QUEUE_STORE, file_job_keep, note_overdue,
						 finish_keep };

	if (!loader->options.store || file->kept || file->fd < 0)
		return;
	file->kept = true;
	lend(loader, &keeping, file);
}

static void read_overdue(struct job *base)
{
	struct file_job *job = job_of(base);

	note_overdue(base);
	give(job->loader, job->owner, NULL, UNNAMED_FILE_GONE);
}

static enum unnamed_cause cause_of(int code)
{
	if (code == ENOEXEC)
		return UNNAMED_NO_JIT_MAP;
	return code == EBADMSG ? UNNAMED_FILE_DAMAGED : UNNAMED_FILE_GONE;
}

static void finish_read(struct job *base)
{
	struct file_job *job = job_of(base);
	int code = job->error ? job->error->code : 0;

	if (code == EMFILE)
		note_no_descriptors(job->loader);
	if (code == ESTALE)
		notice_once(job->loader->options.notices, NOTICE_OVERWRITTEN, "%s",
			    job->error->message);
	if (job->reader && names_notice(job->reader->names))
		notice_once(job->loader->options.notices, NOTICE_NAMES, "%s",
			    names_notice(job->reader->names));
	if (job->reader)
		keep(job->loader, job->owner);
	job->owner->reading = false;
	job->owner->wanted = false;
	give(job->loader, job->owner, job->reader, cause_of(code));
	end_job(base);
}

static void forget(struct loader *loader, struct held_file *file)
{
	tables_put(loader->tables, loader->options.control, file->table);
	idmap_remove(&loader->files, 0, file->id);
	free(file->path);
	free(file);
}

/* Does whatever the state of @file now calls for, which may be to free it. */
static void advance(struct loader *loader, struct held_file *file)
{
	static const struct job_type binding = { QUEUE_TABLES, file_job_bind, note_overdue,
						 finish_bind };
	static const struct job_type reading = { QUEUE_NAMES, file_job_read, read_overdue,
						 finish_read };
	bool open = file->fd >= 0 || file->id == KSONDE_FILE_VDSO;

	if (!loader->resolver)
		return;
	if (open && file->needs_table && !file->binding && !file->ended) {
		file->needs_table = false;
		file->binding = true;
		lend(loader, &binding, file);
	}
	if (file->wanted && open && !file->reading) {
		file->wanted = false;
		file->reading = true;
		lend(loader, &reading, file);
	} else if (file->wanted && !open && !file->opens) {
		/* It stays wanted, in case an overdue open succeeds after all. */
		give(loader, file, NULL, UNNAMED_FILE_GONE);
	}
	if (file->in_use || file->jobs)
		return;
	if (file->fd >= 0)
		close_later(loader, file->fd, NULL);
	file->fd = -1;
	if (file->ended)
		forget(loader, file);
}

static struct held_file *find(const struct loader *loader, uint32_t id)
{
	return (struct held_file *)idmap_get(&loader->files, 0, id);
}

static struct held_file *add(struct loader *loader, uint32_t id, const char *path)
{
	struct held_file *file = xmalloc(sizeof(*file));

	*file = (struct held_file){
		.id = id,
		.fd = -1,
		.path = xstrdup(path),
		.in_use = true,
		.early = !loader->prepared,
	};
	idmap_set(&loader->files, 0, id, (uintptr_t)file);
	return file;
}

static void want(struct file_source *source, uint32_t id)
{
	struct loader *loader = container_of(source, struct loader, source);
	struct held_file *file = find(loader, id);

	/* A read that is still under way has been given up on before. */
	if (!file || file->reading) {
		resolver_give_file(loader->resolver, id, NULL, UNNAMED_FILE_GONE);
		return;
	}
	file->wanted = true;
	advance(loader, file);
}

static void discard(struct file_source *source, struct file_reader *reader)
{
	close_later(container_of(source, struct loader, source), -1, reader);
}

static bool unused(struct file_source *source, uint32_t id)
{
	struct loader *loader = container_of(source, struct loader, source);
	struct held_file *file = find(loader, id);

	if (!file)
		return true;
	/* While the module still holds a file, mapping it again brings no new record. */
	if (file->opens)
		return false;
	file->in_use = false;
	file->wanted = false;
	advance(loader, file);
	return true;
}

static void read_ahead(struct loader *loader, const struct ksonde_file_record *record)
{
	if (!loader->options.read_ahead || loader->prepared ||
	    loader->files_read_ahead == READ_AHEAD_FILES ||
	    record->size > READ_AHEAD_BYTES - loader->bytes_read_ahead)
		return;
	loader->files_read_ahead++;
	loader->bytes_read_ahead += record->size;
	resolver_read_ahead(loader->resolver, record->file);
}

static void announce(struct loader *loader, const struct ksonde_file_record *record)
{
	static const struct job_type opening = { QUEUE_DESCRIPTORS, file_job_open, open_overdue,
						 finish_open };
	struct held_file *file = find(loader, record->file) ?:
							      add(loader, record->file, record->path);

	file->stamp = (struct file_stamp){ record->size, record->modified, record->changed,
					   record->head, file->stamp.contents };
	file->in_use = true;
	file->needs_table = loader->options.use_tables && !file->binding &&
			    !(record->header.flags & KSONDE_FILE_BOUND);
	/* Even if it is open already: the module's hold would block unmounting. */
	if (record->header.flags & KSONDE_FILE_HELD) {
		file->opens++;
		submit(new_job(loader, &opening, file));
		read_ahead(loader, record);
	}
	advance(loader, file);
}

static void end_file(struct loader *loader, const struct ksonde_end_record *record)
{
	struct held_file *file = find(loader, record->id);

	if (!file)
		return;
	file->ended = true;
	tables_put(loader->tables, loader->options.control, TAKE(file->table));
	advance(loader, file);
}

void loader_add_journal(struct loader *loader, const void *records, size_t size)
{
	const char *at = records, *end = at + size;

	while (at != end) {
		const struct ksonde_record *record = (const struct ksonde_record *)at;

		if (record->type == KSONDE_RECORD_FILE)
			announce(loader, (const struct ksonde_file_record *)record);
		else if (record->type == KSONDE_RECORD_FILE_END)
			end_file(loader, (const struct ksonde_end_record *)record);
		at += record->size;
	}
}

struct loader *loader_create(const struct loader_options *options)
{
	struct loader *loader = xcalloc(1, sizeof(*loader));
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	loader->source = (struct file_source){ .want = want, .discard = discard, .unused = unused };
	loader->options = *options;
	loader->dwarf_room = NAMES_DWARF_ROOM;
	for (size_t i = 0; i < options->debug_directory_count; i++)
		*vector_add(&loader->debug_directories) = xstrdup(options->debug_directories[i]);
	loader->names = (struct names_options){
		.debug_directories = (const char *const *)loader->debug_directories.items,
		.debug_directory_count = options->debug_directory_count,
		.recording = true,
		.dwarf_room = &loader->dwarf_room,
	};
	loader->tables = tables_create(options->session);
	getrlimit(RLIMIT_NOFILE, &limit);
	loader->fd_ceiling = limit.rlim_cur - limit.rlim_cur / SPARE_DESCRIPTORS_SHARE;
	add(loader, KSONDE_FILE_VDSO, "[vdso]")->needs_table = options->use_tables;
	return loader;
}

void loader_destroy(struct loader *loader)
{
	if (!loader)
		return;
	for (const struct idmap_slot *slot = NULL; (slot = idmap_next(&loader->files, slot));) {
		struct held_file *file = (struct held_file *)slot->value;

		cleanup_close(&file->fd);
		free(file->path);
		free(file);
	}
	idmap_clear(&loader->files);
	tables_destroy(loader->tables);
	string_list_clear(&loader->debug_directories);
	free(loader);
}

struct file_source *loader_source(struct loader *loader)
{
	return &loader->source;
}

void loader_serve(struct loader *loader, struct resolver *resolver)
{
	loader->resolver = resolver;
}

void loader_preload(struct loader *loader, const char *program)
{
	static const struct job_type preloading = { QUEUE_DESCRIPTORS, file_job_preload,
						    note_overdue, end_job };
	struct file_job *job;

	advance(loader, find(loader, KSONDE_FILE_VDSO));
	if (!program || !loader->options.use_tables)
		return;
	job = new_job(loader, &preloading, NULL);
	job->path = xstrdup(program);
	job->awaited = true;
	submit(job);
}

void loader_end_preparation(struct loader *loader)
{
	loader->prepared = true;
}

bool loader_is_busy(const struct loader *loader)
{
	return loader->awaited_jobs;
}
