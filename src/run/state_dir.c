#include "run/state_dir.h"

#include "run/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>

#define HEADER "redlock-run memory 1\n"
#define DRAFT ".new"

enum {
    LARGEST_FILE = 16 * 1024,
    /* A run waits this many milliseconds for another's write. That one may have been stopped. */
    LOCK_TRIES = 100,
};

struct digest {
    char text[UUID_STR_LEN];
};

struct file_name {
    char text[2 + UUID_STR_LEN];
};

static struct digest digest_of(const char *text)
{
    uuid_t bytes;
    struct digest digest;
    uuid_generate_sha1(bytes, (const uuid_t){0}, text, strlen(text));
    uuid_unparse_lower(bytes, digest.text);
    return digest;
}

static struct file_name file_name_of(enum note_kind kind, const char *key)
{
    struct file_name name;
    format_into(name.text, sizeof name.text, "%c-%s", (char)kind, digest_of(key).text);
    return name;
}

/* Returns a descriptor, or -1 with errno. Whoever can write to the folder could keep our jobs from
 * running, so it must be ours alone. */
static int open_folder(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

static int make_folder(const char *path)
{
    const int fd = open_folder(path);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    char *parent = xstrdup(path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(parent, S_IRWXU);
        *slash = '/';
    }
    free(parent);
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? open_folder(path) : -1;
}

/* After the header come a checksum of the rest, the rank and the expiry, the key, and the text. */
static struct note parse(char *bytes)
{
    if (strncmp(bytes, HEADER, strlen(HEADER)) != 0)
        return (struct note){0};
    char *rest = bytes + strlen(HEADER);
    const char *checksum = strsep(&rest, "\n");
    if (!rest || strcmp(checksum, digest_of(rest).text) != 0)
        return (struct note){0};
    char *numbers = strsep(&rest, "\n");
    const char *key = strsep(&rest, "\n");
    if (!rest)
        return (struct note){0};
    const int64_t rank = strtoll(numbers, &numbers, 10);
    return (struct note){xstrdup(key), xstrdup(rest), rank, strtoll(numbers, NULL, 10)};
}

/* A file that is torn, foreign or expired is no note. */
static struct note read_file(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return (struct note){0};
    char *bytes = allocated(malloc(LARGEST_FILE + 1));
    const ssize_t size = read(fd, bytes, LARGEST_FILE);
    close(fd);
    bytes[size > 0 ? size : 0] = '\0';
    struct note note = parse(bytes);
    free(bytes);
    if (note.text && note.expires <= clock_wall())
        note_free(&note);
    return note;
}

static struct note read_note(void *path, enum note_kind kind, const char *key)
{
    const int folder = open_folder(path);
    if (folder < 0)
        return (struct note){0};
    struct note note = read_file(folder, file_name_of(kind, key).text);
    close(folder);
    if (note.text && strcmp(note.key, key) != 0)
        note_free(&note);
    return note;
}

/* Goes through the files of one kind. With `notes` it collects them, and without it deletes those
 * that are no notes any more. */
static void go_through(const char *path, enum note_kind kind, struct notes *notes)
{
    const int fd = open_folder(path);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] != (char)kind)
            continue;
        struct note note = read_file(fd, entry->d_name);
        if (notes && note.text) {
            notes->all = xgrow(notes->all, notes->count, sizeof note);
            notes->all[notes->count++] = note;
            continue;
        }
        if (!notes && !note.text)
            unlinkat(fd, entry->d_name, 0);
        note_free(&note);
    }
    if (folder)
        closedir(folder);
}

static struct notes read_all(void *path, enum note_kind kind)
{
    struct notes notes = {0};
    go_through(path, kind, &notes);
    return notes;
}

static bool lock_folder(int folder)
{
    for (int tries = 0; flock(folder, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return false;
        usleep(1000);
    }
    return true;
}

/* Returns 0, or an errno. There is no fsync(): the checksum shows a file that a crash has torn. */
static int replace(int folder, const char *name, const struct note *note)
{
    /* A write beyond `ulimit -f` would kill --check with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < LARGEST_FILE)
        return EFBIG;
    unlinkat(folder, DRAFT, 0);
    const int fd =
        openat(folder, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno;
    char *rest = xformat("%" PRId64 " %" PRId64 "\n%s\n%s", note->rank, note->expires, note->key,
                         note->text);
    int error = dprintf(fd, HEADER "%s\n%s", digest_of(rest).text, rest) < 0 ? errno : 0;
    free(rest);
    if ((close(fd) < 0 || (!error && renameat(folder, DRAFT, folder, name) < 0)) && !error)
        error = errno;
    if (error)
        unlinkat(folder, DRAFT, 0);
    return error;
}

static int store(const char *path, enum note_kind kind, const struct note *note)
{
    const int folder = make_folder(path);
    if (folder < 0)
        return errno;
    const struct file_name name = file_name_of(kind, note->key);
    int error = lock_folder(folder) ? 0 : errno;
    struct note old = error ? (struct note){0} : read_file(folder, name.text);
    if (!error && (!old.text || old.rank <= note->rank))
        error = replace(folder, name.text, note);
    /* One new note in 256 clears the old ones away, which keeps the cost of that low. */
    if (!error && !old.text && strncmp(name.text + 2, "00", 2) == 0)
        go_through(path, kind, NULL);
    note_free(&old);
    close(folder);
    return error;
}

static void write_note(void *path, enum note_kind kind, const struct note *note)
{
    store(path, kind, note);
}

const char *state_dir_try(const struct notebook *notebook)
{
    const int folder = make_folder(notebook->context);
    if (folder < 0)
        return errno == EPERM ? "its subfolder is not private to this user" : strerror(errno);
    const struct note trial = {"trial", "trial", 0, 0};
    const int error = lock_folder(folder) ? replace(folder, DRAFT, &trial) : errno;
    if (!error)
        unlinkat(folder, DRAFT, 0);
    close(folder);
    return error ? strerror(error) : NULL;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The name is the same for a quorum's URLs in any order, and with any password. */
static struct digest name_of_folder(const struct settings *settings)
{
    char *urls[MAX_SERVERS];
    const size_t count = settings->servers.count;
    for (size_t i = 0; i < count; i++)
        urls[i] = memory_location(&settings->servers.urls[i]);
    qsort(urls, count, sizeof *urls, by_text);
    char *text = xformat("%lu %s", (unsigned long)geteuid(), settings->terms.prefix);
    for (size_t i = 0; i < count; i++) {
        char *longer = xformat("%s\n%s", text, urls[i]);
        free(text);
        free(urls[i]);
        text = longer;
    }
    const struct digest digest = digest_of(text);
    free(text);
    return digest;
}

/* The caller frees it. NULL if the user has no home of their own, as under `sudo -E`. */
static char *default_place(void)
{
    const char *state_home = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    struct stat status;
    if (state_home && *state_home == '/')
        return xformat("%s/redlock-run", state_home);
    if (home && *home == '/' && stat(home, &status) == 0 && status.st_uid == geteuid())
        return xformat("%s/.local/state/redlock-run", home);
    return NULL;
}

const struct notebook *state_dir_notebook(const struct settings *settings)
{
    static struct notebook notebook = {
        .read = read_note, .read_all = read_all, .write = write_note};
    if (!notebook.place && settings->has_memory) {
        notebook.place = settings->state_dir ? settings->state_dir : default_place();
        if (notebook.place)
            notebook.context = xformat("%s/%s", notebook.place, name_of_folder(settings).text);
    }
    return notebook.place ? &notebook : NULL;
}
