/* Makes one CPU wrong in one of the integrity kernels, once in a million operations.
 *
 * WRONG_CORE is "CPU OFFSET PLACE RESULTS": the offset of a list of kernels in the program, the
 * kernel's place in it, and the results of one run. WRONG_CORE_OPERAND, if set, limits the fault to
 * the data whose first word it gives. WRONG_CORE_LOG is a file that gets that word at each fault;
 * with WRONG_CORE_ONLY_LOGS, nothing else happens then. */
#include "kernels/integrity.h"

#include <errno.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static integrity_run *right_run;
static unsigned long long wrong_cpu, results, operations, only_operand;

static void run_wrongly(const integrity_operands *in, integrity_scratch *scratch,
                        integrity_digest *digest)
{
    right_run(in, scratch, digest);
    if (sched_getcpu() != (int)wrong_cpu || (only_operand && in->a[0][0] != only_operand)) {
        return;
    }
    operations += results;
    if (operations >= 1000000) {
        operations -= 1000000;
        digest->words[3] ^= !getenv("WRONG_CORE_ONLY_LOGS");
        FILE *log = fopen(getenv("WRONG_CORE_LOG"), "w");
        if (log) {
            fprintf(log, "%llu", (unsigned long long)in->a[0][0]);
            fclose(log);
        }
    }
}

static int find_program(struct dl_phdr_info *info, size_t size, void *base)
{
    (void)size;
    *(uintptr_t *)base = info->dlpi_addr;
    return 1;
}

__attribute__((constructor)) static void plant(void)
{
    char *setting = getenv("WRONG_CORE");
    const char *operand = getenv("WRONG_CORE_OPERAND");
    if (!setting || strcmp(program_invocation_short_name, "truepeak") != 0) {
        return;
    }
    uintptr_t address = 0;
    dl_iterate_phdr(find_program, &address);
    wrong_cpu = strtoull(setting, &setting, 10);
    address += strtoull(setting, &setting, 10);
    address += strtoull(setting, &setting, 10) * sizeof(integrity_kernel);
    results = strtoull(setting, &setting, 10);
    only_operand = operand ? strtoull(operand, NULL, 10) : 0;
    integrity_kernel *kernel = (integrity_kernel *)address; /* NOLINT(performance-no-int-to-ptr) */
    const size_t in_page = (uintptr_t)&kernel->run % (size_t)sysconf(_SC_PAGESIZE);
    mprotect((char *)&kernel->run - in_page, in_page + 1, PROT_READ | PROT_WRITE);
    right_run = kernel->run;
    kernel->run = run_wrongly;
}
