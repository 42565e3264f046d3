#include "util/file.h"

#include "util/alloc.h"
#include "util/encoding.h"
#include "util/paths.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096 };

static bool starts_as_own(const char *bytes, size_t length, const char *mark)
{
    return mark && memmem(bytes, length < HEAD_BYTES ? length : HEAD_BYTES, mark, strlen(mark));
}

/* Pipes and files under /proc report no size, so this reads to the end. Returns an errno, or 0. */
static int read_to_end(int descriptor, const char *mark, char **bytes, size_t *length)
{
    struct stat status;
    const bool is_large = fstat(descriptor, &status) == 0 && status.st_size > LARGEST_FILE_BYTES;
    for (size_t capacity = 0;;) {
        if (*length == capacity) {
            capacity += capacity < LARGEST_FILE_BYTES ? capacity + HEAD_BYTES : capacity / 4;
            char *larger = realloc(*bytes, capacity + 1);
            if (!larger) {
                return ENOMEM;
            }
            *bytes = larger;
        }
        char *fresh = *bytes + *length;
        const ssize_t got = read(descriptor, fresh, capacity - *length);
        if (got <= 0) {
            return got < 0 ? errno : 0;
        }
        *length += (size_t)got;
        const bool is_over = is_large || *length > LARGEST_FILE_BYTES;
        if (is_over && !starts_as_own(*bytes, *length, mark)) {
            return EFBIG;
        }
        /* Nothing after a NUL is used, and there may be gigabytes of them. */
        if (is_over && memchr(fresh, '\0', (size_t)got)) {
            return 0;
        }
    }
}

int open_to_read(const char *path)
{
    /* A socket, which ssh may give us, cannot be opened by that name. */
    return strcmp(path, STANDARD_INPUT) == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : open(path, O_RDONLY | O_CLOEXEC);
}

/* For `mark`, which may be NULL, see file_read_own(). Sets errno on failure. */
static char *read_whole(const char *path, const char *mark, size_t *length)
{
    const int descriptor = open_to_read(path);
    if (descriptor < 0) {
        return NULL;
    }
    char *bytes = NULL;
    *length = 0;
    const int cause = read_to_end(descriptor, mark, &bytes, length);
    close(descriptor);
    if (cause) {
        free(bytes);
        errno = cause;
        return NULL;
    }
    bytes[*length] = '\0';
    return bytes;
}

/* Takes the bytes, and returns them as UTF-8, or NULL where they are no text. */
static char *decode_text(char *bytes, size_t *length)
{
    if (is_utf8(bytes)) {
        return bytes;
    }
    char *encoding = guess_encoding(bytes, *length);
    char *text = to_utf8(encoding, bytes, length);
    free(encoding);
    free(bytes);
    return text;
}

/* What follows a file's first NUL. */
typedef enum { TAIL_NONE, TAIL_OF_NULS, TAIL_OF_ANYTHING } tail_kind;

static tail_kind cut_tail(const char *bytes, size_t *length)
{
    const size_t whole = *length;
    size_t at = *length = strlen(bytes);
    while (at < whole && !bytes[at]) {
        at++;
    }
    return at < whole ? TAIL_OF_ANYTHING : *length < whole ? TAIL_OF_NULS : TAIL_NONE;
}

static bool read_text(const char *path, const char *mark, tail_kind allowed, char **text,
                      error *problem)
{
    size_t length = 0;
    char *bytes = read_whole(path, mark, &length);
    if (!bytes && errno == EFBIG) {
        return FAIL(problem, ERROR_INPUT, "%s is over 256 MiB, %s", path,
                    mark ? "and does not start as truepeak's own files do"
                         : "the largest file that is read");
    }
    if (!bytes) {
        return FAIL(problem, ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
    }
    bytes = decode_text(bytes, &length);
    if (!bytes || cut_tail(bytes, &length) > allowed) {
        free(bytes);
        return FAIL(problem, ERROR_INPUT, "%s is not a text file; save it as UTF-8", path);
    }
    if (strncmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        memmove(bytes, bytes + 3, length - 2);
    }
    *text = bytes;
    return true;
}

bool file_read_text(const char *path, char **text, error *problem)
{
    return read_text(path, NULL, TAIL_NONE, text, problem);
}

bool file_read_lines(const char *path, char **text, error *problem)
{
    if (!file_read_text(path, text, problem)) {
        return false;
    }
    text_plain_spaces(*text);
    if (!strchr(*text, '\n')) {
        for (char *end = strchr(*text, '\r'); end; end = strchr(end, '\r')) {
            *end = '\n';
        }
    }
    return true;
}

bool file_read_log(const char *path, char **text, error *problem)
{
    return read_text(path, NULL, TAIL_OF_NULS, text, problem);
}

bool file_read_own(const char *path, const char *mark, char **text, error *problem)
{
    return read_text(path, mark, TAIL_NONE, text, problem);
}

bool file_read_journal(const char *path, const char *mark, char **text, error *problem)
{
    return read_text(path, mark, TAIL_OF_ANYTHING, text, problem);
}

char *file_read_system(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    size_t length = 0;
    return read_whole(path, NULL, &length);
}

double system_number(const char *text, const char *key)
{
    const size_t key_length = strlen(key);
    for (const char *line = text; line && *line; line += *line == '\n') {
        if (strncmp(line, key, key_length) == 0) {
            char *end = NULL;
            const double number = strtod(line + key_length, &end);
            return end == line + key_length ? NAN : number;
        }
        line = strchrnul(line, '\n');
    }
    return NAN;
}

bool write_all(int descriptor, const char *bytes, size_t count)
{
    while (count > 0) {
        const ssize_t written = write(descriptor, bytes, count);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        if (written > 0) {
            bytes += written;
            count -= (size_t)written;
        }
    }
    return true;
}

typedef struct {
    const struct iovec *items;
    size_t count;
} part_list;

static void print_parts(const void *parts, FILE *stream)
{
    const part_list *list = parts;
    for (size_t i = 0; i < list->count; i++) {
        fwrite(list->items[i].iov_base, 1, list->items[i].iov_len, stream);
    }
}

typedef struct {
    int descriptor;
    int failure; /* the errno of the first write that failed, or 0 */
} output_file;

static ssize_t write_output(void *cookie, const char *bytes, size_t count)
{
    output_file *file = cookie;
    if (!file->failure && !write_all(file->descriptor, bytes, count)) {
        file->failure = errno;
    }
    return (ssize_t)count;
}

/* Sets errno on failure. A stream from fdopen() would forget why an early write failed. */
static bool print_to(int descriptor, content_printer *print, const void *content)
{
    output_file file = {descriptor};
    FILE *stream =
        require_memory(fopencookie(&file, "w", (cookie_io_functions_t){.write = write_output}));
    print(content, stream);
    fclose(stream);
    errno = file.failure;
    return !file.failure;
}

/* Makes a new file in the folder of `path`. mkstemp() would keep it from other users, whatever the
 * umask. The caller frees `*draft`. */
static int open_draft(const char *path, char **draft)
{
    unsigned long long random = 0;
    const bool drawn = getentropy(&random, sizeof random) == 0;
    *draft =
        format_string("%.*s.truepeak-%016llx.part", (int)(basename(path) - path), path, random);
    return drawn ? open(*draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
}

static bool cannot_write(const char *path, error *problem)
{
    return FAIL(problem, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

bool file_replace_printed(const char *path, content_printer *print, const void *content,
                          error *problem)
{
    char *draft = NULL;
    const int descriptor = open_draft(path, &draft);
    const bool ok = (descriptor >= 0 && print_to(descriptor, print, content) &&
                     fsync(descriptor) == 0 && rename(draft, path) == 0) ||
                    cannot_write(path, problem);
    if (descriptor >= 0) {
        close(descriptor);
        if (!ok) {
            unlink(draft);
        }
    }
    free(draft);
    return ok;
}

bool file_replace(const char *path, const char *text, error *problem)
{
    const part_list whole = {&(struct iovec){(void *)text, strlen(text)}, 1};
    return file_replace_printed(path, print_parts, &whole, problem);
}

static bool write_in_place(const char *path, content_printer *print, const void *content,
                           error *problem)
{
    const int descriptor = is_open_as(path, STDERR_FILENO)
                               ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_WRONLY | O_CLOEXEC);
    const bool ok =
        (descriptor >= 0 && print_to(descriptor, print, content)) || cannot_write(path, problem);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

bool file_print_output(const char *path, content_printer *print, const void *content,
                       error *problem)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || is_open_as(path, STDERR_FILENO))) {
        return write_in_place(path, print, content, problem);
    }
    /* realpath() would also follow a link that the kernel refuses to, as another user's in /tmp. */
    char *target = exists ? realpath(path, NULL) : NULL;
    const bool ok = file_replace_printed(target ? target : path, print, content, problem);
    free(target);
    return ok;
}

bool file_write_output(const char *path, const struct iovec *parts, size_t count, error *problem)
{
    return file_print_output(path, print_parts, &(part_list){parts, count}, problem);
}

bool exists_in(const char *folder, const char *name)
{
    char *path = format_string("%s/%s", folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool make_folders(const char *path, error *problem)
{
    char *partial = format_string("%s/", path);
    bool ok = true;
    for (char *slash = strchr(partial + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST) {
            ok = FAIL(problem, ERROR_SYSTEM, "cannot make the folder %s: %s", partial,
                      strerror(errno));
        }
        *slash = '/';
    }
    free(partial);
    return ok;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_program(const char *name)
{
    if (strchr(name, '/')) {
        return is_program(name) ? copy_string(name) : NULL;
    }
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        const size_t length = strcspn(rest, ":");
        char *path = format_string("%.*s/%s", (int)length, rest, name);
        if (length > 0 && is_program(path)) {
            return path;
        }
        free(path);
        rest += length + (rest[length] == ':');
    }
    return NULL;
}

char *own_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : format_string("truepeak");
}

char *find_beside_self(const char *name)
{
    char *own = own_path();
    char *beside = format_string("%.*s%s", (int)(basename(own) - own), own, name);
    char *found = find_program(beside);
    free(beside);
    free(own);
    return found;
}
