/* Receives presses of the button, and writes them to standard output as raw PCM. */
#include "link.h"

#include <poll.h>
#include <string.h>

#define SLOTS 4          /* A packet may be overtaken by one fewer than this, and still be played. */
#define LONGEST_GAP 1000 /* In packets. One from further ahead is taken for a stray. */
#define QUIET_MS 3000    /* Ends a press whose goodbyes were all lost. */
#define NOBODY (-1)

static lrac_decoder decoder;
static struct {
    int stages; /* 0 while it is empty. */
    uint16_t codes[PACKET_FRAMES * LRAC_MAX_STAGES];
} slots[SLOTS];
static int press = NOBODY, last_press = NOBODY, presses_ended;
static uint16_t next, newest; /* The number of the packet to play, and one past the latest heard of. */
static unsigned played, concealed;

static void play_next(void)
{
    const int slot = next++ % SLOTS, stages = slots[slot].stages;
    for (int frame = 0; frame < PACKET_FRAMES; frame++) {
        int16_t pcm[LRAC_FRAME_SAMPLES];
        lrac_decode(&decoder, stages ? slots[slot].codes + frame * stages : NULL, stages, pcm);
        fwrite(pcm, sizeof pcm, 1, stdout);
    }
    fflush(stdout);
    slots[slot].stages = 0;
    played++;
    concealed += !stages;
}

static void end_press(void)
{
    if (press == NOBODY)
        return;
    while (next != newest)
        play_next();
    fprintf(stderr, "%u packets, %u concealed\n", played, concealed);
    last_press = press;
    press = NOBODY;
    presses_ended++;
}

/* Starting a few packets early leaves room for overtaken ones. If none comes, the sound fades in. */
static void begin_press(int number, uint16_t packet)
{
    end_press();
    lrac_decoder_reset(&decoder);
    press = number;
    next = newest = packet < SLOTS ? 0 : packet - (SLOTS - 1);
    played = concealed = 0;
}

static void take(const uint8_t *datagram, int bytes)
{
    uint16_t codes[PACKET_FRAMES * LRAC_MAX_STAGES] = {0};
    const int number = datagram[0] << 8 | datagram[1];
    const uint16_t packet = (uint16_t)(datagram[2] << 8 | datagram[3]);
    const int is_goodbye = bytes == HEADER_BYTES;
    const int stages = lrac_unpack(datagram + HEADER_BYTES, bytes - HEADER_BYTES, PACKET_FRAMES, codes);
    if (is_goodbye ? number != press : stages < 0 || number == last_press)
        return;
    if (number != press)
        begin_press(number, packet);
    const int ahead = (int16_t)(packet - next);
    if (ahead < 0 || ahead > LONGEST_GAP)
        return;
    if ((int16_t)(packet + !is_goodbye - newest) > 0)
        newest = packet + !is_goodbye;
    if (is_goodbye) {
        end_press();
        return;
    }
    while ((uint16_t)(packet - next) >= SLOTS)
        play_next();
    slots[packet % SLOTS].stages = stages;
    memcpy(slots[packet % SLOTS].codes, codes, sizeof codes);
    while (slots[next % SLOTS].stages)
        play_next();
}

static void announce(int link)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char port[8] = "?";
    getsockname(link, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    fprintf(stderr, "listening on port %s\n", port);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        fputs("usage: listen HOST PORT [PRESSES] > PCM\nPort 0 takes any that is free.\n", stderr);
        return 2;
    }
    struct pollfd link = {.fd = open_link(argv[1], argv[2], bind), .events = POLLIN};
    announce(link.fd);
    while (argc == 3 || presses_ended < atoi(argv[3])) {
        uint8_t datagram[DATAGRAM_BYTES + 1]; /* So that one too long shows. */
        if (poll(&link, 1, QUIET_MS) <= 0) {
            end_press();
            last_press = NOBODY; /* No straggler is this late, and the talker may only have been out of range. */
            continue;
        }
        const int bytes = (int)recv(link.fd, datagram, sizeof datagram, 0);
        if (bytes >= HEADER_BYTES)
            take(datagram, bytes);
    }
    return ferror(stdout);
}
