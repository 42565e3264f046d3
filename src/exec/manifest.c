#include "exec/manifest.h"

#include "backends/linux/accelerators.h"
#include "backends/linux/ports.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "util/secrets.h"
#include "util/text.h"

#include <dnnl.h>
#include <gnu/libc-version.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* What stands in `text` between `before` and the first of `enders`. Frees `text`. */
static json_t *take_between(char *text, const char *before, const char *enders)
{
    char *start = text ? strstr(text, before) : NULL;
    if (start) {
        start += strlen(before);
        start[strcspn(start, enders)] = '\0';
    }
    json_t *found = json_text(start);
    free(text);
    return found;
}

static json_t *describe_libraries(void)
{
    const dnnl_version_t *onednn = dnnl_version();
    return json_pack("{so ss ss ss}", "onednn",
                     json_sprintf("%d.%d.%d", onednn->major, onednn->minor, onednn->patch),
                     "openssl", OpenSSL_version(OPENSSL_VERSION_STRING), "hwloc", HWLOC_VERSION,
                     "glibc", gnu_get_libc_version());
}

json_t *describe_host(const cpu_machine *machine, const json_t *cards)
{
    struct utsname system = {0};
    uname(&system);
    const double total_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    /* Slurm's own name for the node is the one that its --exclude takes. */
    const char *slurm_name = getenv("SLURMD_NODENAME");
    return json_pack(
        "{so so so so so so so so so so so so so}", "name",
        json_text(slurm_name && *slurm_name ? slurm_name : system.nodename), "system",
        take_between(file_read_system("/etc/os-release"), "PRETTY_NAME=\"", "\""), "kernel",
        json_text(system.release), "architecture", json_text(system.machine), "cpu",
        cpu_machine_describe(machine), "memory_bytes", json_count(total_bytes), "free_memory_bytes",
        json_count(machine->memory.bytes), "huge_pages",
        take_between(file_read_system("/sys/kernel/mm/transparent_hugepage/enabled"), "[", "]"),
        "governor",
        take_between(file_read_system("/sys/devices/system/cpu/cpu%u/cpufreq/scaling_governor",
                                      machine->slots[0].cpu),
                     "", "\n"),
        "accelerators", find_accelerators(""), "gpus", cards ? json_deep_copy(cards) : json_array(),
        "libraries", describe_libraries(), "ports", read_ports());
}

static bool affects_speed(const char *entry)
{
    static const char *const prefixes[] = {"OMP_",
                                           "GOMP_",
                                           "KMP_",
                                           "OPENBLAS_",
                                           "GOTO_",
                                           "BLIS_",
                                           "MKL_",
                                           "DNNL_",
                                           "ONEDNN_",
                                           "HWLOC_",
                                           "MALLOC_",
                                           "NCCL_",
                                           "UCX_",
                                           "FI_PROVIDER=",
                                           "OMPI_MCA_btl=",
                                           "OMPI_MCA_pml=",
                                           "OMPI_MCA_coll_",
                                           "MPIR_CVAR_CH",
                                           "OPENSSL_ia32cap=",
                                           "OPENSSL_armcap=",
                                           "GLIBC_TUNABLES=",
                                           "LD_PRELOAD=",
                                           "LD_LIBRARY_PATH=",
                                           "CUDA_VISIBLE_DEVICES=",
                                           "CUDA_DEVICE_ORDER=",
                                           "CUDA_LAUNCH_BLOCKING=",
                                           "CUDA_MODULE_LOADING=",
                                           "NVIDIA_TF32_OVERRIDE=",
                                           "CUBLAS_",
                                           "CUBLASLT_",
                                           "POCL_",
                                           "ROCR_VISIBLE_DEVICES="};
    return text_starts_with_any(entry, prefixes, COUNT_OF(prefixes));
}

static json_t *describe_environment(void)
{
    json_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        char *name = text_valid(*entry);
        char *equals = strchr(name, '=');
        if (equals && equals[1] && affects_speed(name)) {
            *equals = '\0';
            char *value = redact_text(equals + 1);
            json_object_set_new(variables, name,
                                json_string(is_secret_name(name) ? REDACTED : value));
            free(value);
        }
        free(name);
    }
    return variables;
}

json_t *describe_command(const char *program, char *const *arguments)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=,.:/+%@";
    char *command = format_string("%s", program);
    for (; *arguments; arguments++) {
        char *argument = redact_argument(*arguments);
        const char *rest = argument;
        const char *quote = *rest && !rest[strspn(rest, plain)] ? "" : "'";
        append_string(&command, " %s", quote);
        for (const char *mark = strchr(rest, '\''); mark; mark = strchr(rest, '\'')) {
            append_string(&command, "%.*s'\\''", (int)(mark - rest), rest);
            rest = mark + 1;
        }
        append_string(&command, "%s%s", rest, quote);
        free(argument);
    }
    json_t *text = json_text(command);
    free(command);
    return text;
}

json_t *bare_manifest(char *const *arguments)
{
    char started[32];
    clock_utc(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ");
    return json_pack("{so ss ss s[]}", "command", describe_command("truepeak", arguments + 1),
                     "started", started, "version", TRUEPEAK_VERSION, "hosts");
}

json_t *make_manifest(char *const *arguments, const plan *cases, const measure_settings *settings)
{
    json_t *manifest = bare_manifest(arguments);
    json_object_update_new(
        manifest, json_pack("{sI ss ss s[o] so sO*}", "seed", (json_int_t)settings->seed, "isa",
                            isa_name(settings->cap), "compiler", __VERSION__, "hosts",
                            describe_host(cases->machine, cases->cards), "environment",
                            describe_environment(), "question", cases->question));
    if (cases->soak_seconds > 0) {
        json_object_set_new(manifest, "soak_seconds", json_real(cases->soak_seconds));
    }
    return manifest;
}
