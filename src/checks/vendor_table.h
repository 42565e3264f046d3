/* Advice that names a GPU vendor's tools, for the checks that are not that vendor's own. */
#pragma once

typedef struct {
    /* Whole sentences. */
    const char *after_crash;
    const char *after_hang;
    const char *locked_clocks;
    const char *direct_links_down;
    const char *direct_link_errors;
    const char *missing_gpus;
    const char *socket_fallback;

    const char *debug_logging;    /* completes "Run it again, ..." for a collective test */
    const char *topology_command; /* shows how the GPUs are wired */
    const char *driver_library;   /* the name of the library whose version is the driver's */
} vendor_advice;

/* One vendor's advice serves for every GPU. */
extern const vendor_advice gpu_advice;
