/* The JSON that truepeak-mpi prints. Sites build that program separately, so no key may change
 * without a new MPI_PROTOCOL. */
#include "cluster/helper.h"

SCHEMA(codec_report, STRUCT_FIELD(codec_report, phases, "parts", 0, measurement),
       FIELD(codec_report, payload_bytes, "payload_bytes", 0),
       FIELD(codec_report, accumulated_error, "accumulated_error", 0),
       FIELD(codec_report, used, "used", 0));

SCHEMA(mpi_output, ENUM_FIELD(mpi_output, status, "status", 0, reply_status_names),
       FIELD(mpi_output, reason, "reason", 0), FIELD(mpi_output, library, "library", 0),
       FIELD(mpi_output, protocol, "protocol", 0), FIELD(mpi_output, pid, "pid", 0),
       FIELD(mpi_output, rank, "rank", 0), FIELD(mpi_output, size, "size", 0),
       FIELD(mpi_output, from, "from", 0),
       STRUCT_FIELD(mpi_output, message, "letter", 0, rank_message),
       FIELD(mpi_output, met_seconds, "met", 0),
       FIELD(mpi_output, collective.seconds, "seconds", 0),
       FIELD(mpi_output, collective.wrong, "wrong", 0),
       FIELD(mpi_output, collective.socket_bytes, "socket_bytes", 0),
       FIELD(mpi_output, collective.samples, "samples", 0),
       STRUCT_FIELD(mpi_output, codec, NULL, FIELD_INLINE, codec_report));
