/* Sends a stream through a ring pair. It needs only libc, so it can be built for other processors.
 */
#include "shm/ring.h"

#define TOTAL MIB /* several times what a ring holds */

int main(void)
{
    static char stream[TOTAL];
    for (size_t i = 0; i < TOTAL; i++)
        stream[i] = (char)(i * i % 251);
    struct ring_pair server;
    struct ring_pair client;
    int fd = ring_pair_create(&server);
    if (fd < 0 || ring_pair_join(&client, fd))
        return 2;
    struct buffer received = {0};
    for (size_t sent = 0; received.size < TOTAL;) {
        int64_t taken = ring_pair_write(&client, (struct bytes){stream + sent, TOTAL - sent});
        if (taken < 0 || ring_pair_read(&server, &received) <= 0)
            return 3;
        sent += (size_t)taken;
    }
    bool is_same = bytes_equal(buffer_from(&received, 0), (struct bytes){stream, TOTAL});
    buffer_free(&received);
    return !is_same;
}
