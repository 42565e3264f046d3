/* Counts the bytes that were sent over TCP. */
#include "comm/exchange.h"

#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>

double socket_bytes_sent(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) {
        return 0;
    }
    double total = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        struct tcp_info facts = {0};
        socklen_t length = sizeof facts;
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &facts, &length) == 0) {
            total += (double)facts.tcpi_bytes_acked;
        }
    }
    closedir(folder);
    return total;
}
