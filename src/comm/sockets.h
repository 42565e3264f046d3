/* No MPI call says which transport was chosen, but the kernel knows what went over TCP. */
#pragma once

/* The bytes that have been delivered through all the TCP sockets that this process has open. */
double socket_bytes_sent(void);
