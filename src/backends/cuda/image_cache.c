#include "backends/cuda/image_cache.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* An entry's header. The key, with its NUL, and the image follow it. */
typedef struct {
    size_t key_bytes;
    size_t image_bytes;
} entry;

enum { LARGEST_ENTRY_BYTES = 64 << 20 };

char *image_cache_find(int descriptor, const char *key)
{
    entry head;
    off_t at = 0;
    while (descriptor > 0 && pread(descriptor, &head, sizeof head, at) == sizeof head &&
           (head.key_bytes | head.image_bytes) < LARGEST_ENTRY_BYTES) {
        const size_t bytes = head.key_bytes + head.image_bytes;
        char *body = allocate(bytes + 1, 1);
        at += (off_t)sizeof head;
        if (pread(descriptor, body, bytes, at) == (ssize_t)bytes && strcmp(body, key) == 0) {
            return memmove(body, body + head.key_bytes, head.image_bytes + 1);
        }
        at += (off_t)bytes;
        free(body);
    }
    return NULL;
}

/* An entry is one write in append mode, so that workers' entries cannot interleave. */
void image_cache_add(int descriptor, const char *key, const char *image, size_t image_bytes)
{
    entry head = {strlen(key) + 1, image_bytes};
    const struct iovec parts[] = {
        {&head, sizeof head}, {(void *)key, head.key_bytes}, {(void *)image, image_bytes}};
    if (descriptor > 0) {
        (void)!writev(descriptor, parts, COUNT_OF(parts));
    }
}
