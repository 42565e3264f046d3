#include "checks/cpu_waits.h"

#include "checks/summary.h"
#include "model/folder.h"

#include <math.h>

static const double least_share = 0.05;
static const double most_share = 0.999;

double cpu_wait_of(const result *each)
{
    const double share = each->description ? median_signal(each, CPU_RUN_QUEUE_WAIT)
                                           : property_number(&each->metrics, CPU_WAIT_METRIC);
    return result_on_disk(each) && share >= least_share ? share : 0;
}

double rate_without_wait(double rate, double share)
{
    return share >= least_share ? rate / (1 - fmin(share, most_share)) : rate;
}

estimate figure_without_wait(estimate figure, double share)
{
    const double scale = rate_without_wait(1, share);
    return (estimate){scale * figure.value, scale * figure.low, scale * figure.high};
}

bool wait_explains_lag(const peer *member, double share)
{
    return member->lags && share >= least_share &&
           !lags_spread(figure_without_wait(member->figure, share), member->spread);
}

number_list waits_alone(const result *client)
{
    rounds_alone found;
    property_decode(&client->metrics, WAITS_ALONE_METRIC, &rounds_alone_schema, &found);
    return found.values;
}
