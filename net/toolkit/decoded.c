#include "net/toolkit/decoded.h"

#include <stdio.h>
#include <time.h>

struct number_text decoded_time(int64_t time_ms)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){time_ms / SECOND_MS}, &parts);
    struct number_text time;
    size_t size = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &parts);
    int ms = (int)(time_ms % SECOND_MS);
    size += (size_t)snprintf(time.text + size, sizeof time.text - size, ms ? ".%03dZ" : "Z", ms);
    time.size = (uint8_t)size;
    return time;
}
