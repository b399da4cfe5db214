/* One press of the button: sends raw PCM from standard input, in real time, until it ends. */
#include "link.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define FLUSH_FRAMES (LRAC_DELAY_SAMPLES / LRAC_FRAME_SAMPLES)
#define GOODBYES 3

static lrac_encoder encoder;

/* After the audio comes the silence that brings its end out of the decoder. Returns 0 once that too is over. */
static int read_frame(int16_t *pcm)
{
    static int silent_frames;
    memset(pcm, 0, LRAC_FRAME_SAMPLES * sizeof *pcm);
    silent_frames += !fread(pcm, sizeof *pcm, LRAC_FRAME_SAMPLES, stdin);
    return silent_frames <= FLUSH_FRAMES;
}

/* A microphone sets the pace by itself; a file must be held to it. */
static void wait_for_next_packet(struct timespec *due)
{
    const int64_t second = 1000000000;
    const int64_t nanoseconds = due->tv_nsec + second * PACKET_FRAMES * LRAC_FRAME_SAMPLES / LRAC_SAMPLE_RATE;
    due->tv_sec += nanoseconds / second;
    due->tv_nsec = nanoseconds % second;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

int main(int argc, char **argv)
{
    const int stages = argc > 3 ? atoi(argv[3]) : 0, loss_percent = argc > 4 ? atoi(argv[4]) : 0;
    if (argc > 5 || !LRAC_IS_USABLE(stages)) {
        fputs("usage: talk HOST PORT STAGES [PERCENT_TO_DROP] < PCM\nSTAGES is one of", stderr);
        for (int usable = 1; usable <= LRAC_MAX_STAGES; usable++)
            if (LRAC_IS_USABLE(usable))
                fprintf(stderr, " %d", usable);
        fputs("\n", stderr);
        return 2;
    }
    const int link = open_link(argv[1], argv[2], connect);
    uint8_t datagram[DATAGRAM_BYTES] = {(uint8_t)(getpid() >> 8), (uint8_t)getpid()};
    uint16_t codes[PACKET_FRAMES * LRAC_MAX_STAGES];
    int16_t pcm[LRAC_FRAME_SAMPLES];
    struct timespec due;

    lrac_encoder_reset(&encoder);
    clock_gettime(CLOCK_MONOTONIC, &due);
    while (read_frame(pcm)) {
        for (int frame = 0; frame < PACKET_FRAMES; frame++) {
            if (frame)
                read_frame(pcm);
            lrac_encode(&encoder, pcm, stages, codes + frame * stages);
        }
        const int32_t bytes =
            lrac_pack(codes, PACKET_FRAMES, stages, datagram + HEADER_BYTES, DATAGRAM_BYTES - HEADER_BYTES);
        if (rand() % 100 >= loss_percent)
            send(link, datagram, HEADER_BYTES + bytes, 0); /* One that fails is one more lost. */
        datagram[2] += !++datagram[3];
        wait_for_next_packet(&due);
    }
    for (int i = 0; i < GOODBYES; i++)
        send(link, datagram, HEADER_BYTES, 0);
    return 0;
}
