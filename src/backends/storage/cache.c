#include "backends/storage/cache.h"

#include "backends/cpu/procfs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool cache_bypass(int file, bool bypasses)
{
    return fcntl(file, F_SETFL, bypasses ? O_DIRECT : 0) == 0;
}

bool cache_bypass_is_confirmed(int file)
{
    enum { DIRECT_ALIGNMENT_MASK = 0x2000 }; /* STATX_DIOALIGN, which older headers lack */
    struct statx status;
    return statx(file, "", AT_EMPTY_PATH, DIRECT_ALIGNMENT_MASK, &status) == 0 &&
           status.stx_mask & DIRECT_ALIGNMENT_MASK;
}

void cache_evict(int file)
{
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

uint64_t cache_resident_bytes(int file, uint64_t size_bytes)
{
    enum { WINDOW_PAGES = 4096 };
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t window_bytes = WINDOW_PAGES * page_bytes;
    uint64_t pages = 0;
    for (uint64_t at = 0; at < size_bytes; at += window_bytes) {
        const size_t length = size_bytes - at < window_bytes ? size_bytes - at : window_bytes;
        void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, file, (off_t)at);
        if (window == MAP_FAILED) {
            break;
        }
        unsigned char states[WINDOW_PAGES] = {0};
        mincore(window, length, states);
        munmap(window, length);
        for (size_t i = 0; i < WINDOW_PAGES; i++) {
            pages += states[i] & 1U;
        }
    }
    return pages * page_bytes;
}

double device_read_bytes(void)
{
    return procfs_number("read_bytes:", "/proc/self/io");
}
