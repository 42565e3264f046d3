/* For the libstdc++ in the tarball, since glibc has this function only from 2.36. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

__attribute__((visibility("hidden"))) uint32_t arc4random(void)
{
    uint32_t value = 0;
    if (getentropy(&value, sizeof value) != 0) {
        abort();
    }
    return value;
}
