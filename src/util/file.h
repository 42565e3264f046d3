/* Reading and writing whole files. */
#pragma once

#include "util/error.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/uio.h>

enum { LARGEST_FILE_BYTES = 256 << 20, DEEPEST_NESTING = 64 };

#define STANDARD_INPUT "/dev/stdin"

/* A descriptor for a file or STANDARD_INPUT, or -1 with errno set. */
int open_to_read(const char *path);

/* Reads a user's text file as UTF-8 with no byte-order mark, whether it was saved as UTF-8, as
 * UTF-16 with such a mark, or in a code page such as Windows-1252. The caller frees `*text`. */
bool file_read_text(const char *path, char **text, error *problem);

/* The same for a list that was typed or pasted: each line ends in a line feed, perhaps after a
 * carriage return, and its spaces are plain ones. */
bool file_read_lines(const char *path, char **text, error *problem);

/* As file_read_text(), for a log that a power cut may have left with NULs at its end. */
bool file_read_log(const char *path, char **text, error *problem);

/* The same for a file that truepeak writes. It may be over LARGEST_FILE_BYTES if `mark`, such as
 * its first key, stands near its start. */
bool file_read_own(const char *path, const char *mark, char **text, error *problem);

/* As file_read_own(), up to the first NUL: a power cut leaves those where a write was lost. */
bool file_read_journal(const char *path, const char *mark, char **text, error *problem);

/* Reads a small file of the kernel's, such as one under /proc; NULL where there is none. */
__attribute__((format(printf, 1, 2))) char *file_read_system(const char *path_format, ...);

/* The number after `key` at the start of a line of `text`, or NAN. An empty key reads the first
 * number. `text` may be NULL. */
double system_number(const char *text, const char *key);

/* Writes all the bytes, or returns false with errno set. */
bool write_all(int descriptor, const char *bytes, size_t count);

/* Replaces `path` in one step: a reader sees the old content or the new, never a part. No other
 * file is touched, so a link is replaced and not followed. */
bool file_replace(const char *path, const char *text, error *problem);

/* The same for a path that the user chose. A link to a file is followed, and a device, a pipe or
 * standard error is written to. */
bool file_write_output(const char *path, const struct iovec *parts, size_t count, error *problem);

/* The same two for content that is printed, so that it need not fit in memory. */
typedef void content_printer(const void *content, FILE *stream);
bool file_replace_printed(const char *path, content_printer *print, const void *content,
                          error *problem);
bool file_print_output(const char *path, content_printer *print, const void *content,
                       error *problem);

/* The path of a program that can be run: `name` itself if it has a slash, else from PATH. NULL
 * where there is none. The caller frees it. */
char *find_program(const char *name);

/* The path of this program; and of one whose name is relative to its folder, or NULL. */
char *own_path(void);
char *find_beside_self(const char *name);

bool exists_in(const char *folder, const char *name);

/* Makes a folder and its parents. */
bool make_folders(const char *path, error *problem);
