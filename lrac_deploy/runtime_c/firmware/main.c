/* Tests the codec against the first of its test vectors, then serves it over the UART.
 *
 * A request is a sequence number, a command and its data. Its reply is the same number, the command with its top
 * bit set, a status and data. Numbers are little-endian, and a record is LRAC_MAX_STAGES int16 codes, with -1 for
 * each stage that is not sent.
 *
 *     IDENTIFY                 -> lines of "key value"
 *     RESET                    -> nothing; starts both streams
 *     ENCODE   stages, PCM     -> a record
 *     DECODE   a record        -> PCM
 *     TIMING                   -> struct timing
 *
 * Define WITH_ENCODER and WITH_DECODER as 1 or 0.
 */
#include "board.h"
#include "frame.h"
#include "lrac.h"
#include "self_test.h"

#ifndef LRAC_STATE_SECTION
#define LRAC_STATE_SECTION
#endif

enum { IDENTIFY = 1, RESET, ENCODE, DECODE, TIMING, REPLY = 0x80 };
enum { DONE, BAD_REQUEST, NOT_RESET, NOT_BUILT, REFUSED };

#if WITH_ENCODER
static lrac_encoder encoder LRAC_STATE_SECTION __attribute__((aligned(32)));
#endif
#if WITH_DECODER
static lrac_decoder decoder LRAC_STATE_SECTION __attribute__((aligned(32)));
#endif

static int16_t pcm[LRAC_FRAME_SAMPLES], record[LRAC_MAX_STAGES];
static uint8_t request[3 + sizeof pcm + sizeof record + FRAME_CRC_BYTES], reply[256 + sizeof pcm + sizeof record];
static size_t reply_length;
static int passed, was_reset;

/* The worst figures are since the start, so they cover the self-test. */
static struct timing {
    uint32_t clock_hz, counts_cycles, stack_bytes, worst_ticks[2]; /* To encode, and to decode. */
} timing;

static void raise_to(uint32_t *worst, uint32_t value)
{
    *worst = value > *worst ? value : *worst;
}

#define MEASURE(direction, call) \
    (stack_paint(), board_restart_timer(), status = call, raise_to(&timing.worst_ticks[direction], board_ticks()), \
     raise_to(&timing.stack_bytes, stack_used()))

static void reset_streams(void)
{
#if WITH_ENCODER
    lrac_encoder_reset(&encoder);
#endif
#if WITH_DECODER
    lrac_decoder_reset(&decoder);
#endif
}

/* From `pcm` to `record`. */
static int encode(int stages)
{
#if WITH_ENCODER
    int status;
    for (int stage = 0; stage < LRAC_MAX_STAGES; stage++)
        record[stage] = -1;
    MEASURE(0, lrac_encode(&encoder, pcm, stages, (uint16_t *)record));
    return status == LRAC_OK ? DONE : REFUSED;
#else
    return (void)stages, NOT_BUILT;
#endif
}

/* From `record` to `pcm`. */
static int decode(void)
{
#if WITH_DECODER
    int status, stages = 0;
    while (stages < LRAC_MAX_STAGES && record[stages] != -1)
        stages++;
    MEASURE(1, lrac_decode(&decoder, stages ? (const uint16_t *)record : 0, stages, pcm));
    return status == LRAC_OK ? DONE : REFUSED;
#else
    return NOT_BUILT;
#endif
}

static void copy(void *to, const void *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

static int self_test(void)
{
    int right = 1;
    reset_streams();
    for (int frame = 0; frame < TEST_FRAMES; frame++) {
        if (WITH_ENCODER) {
            copy(pcm, test_input + frame * LRAC_FRAME_SAMPLES, sizeof pcm);
            right &= encode(TEST_STAGES) == DONE && frame_crc(record, sizeof record) == test_codes_crc[frame];
        }
        if (WITH_DECODER) {
            copy(record, test_received + frame * LRAC_MAX_STAGES, sizeof record);
            right &= decode() == DONE && frame_crc(pcm, sizeof pcm) == test_output_crc[frame];
        }
    }
    return right;
}

static int answer(int status, const void *data, size_t length)
{
    if (status == DONE) {
        copy(reply + reply_length, data, length);
        reply_length += length;
    }
    return status;
}

static void say(const char *text)
{
    while (*text)
        reply[reply_length++] = (uint8_t)*text++;
}

static int identify(void)
{
    say("model " LRAC_MODEL_FINGERPRINT "\r\nbuild " LRAC_BUILD_FINGERPRINT "\r\nkernels ");
    say(lrac_kernels());
    say(!WITH_DECODER ? "\r\ndirections encoder" : !WITH_ENCODER ? "\r\ndirections decoder"
                                                                 : "\r\ndirections encoder decoder");
    say(passed ? "\r\nself-test passed\r\n" : "\r\nself-test failed\r\n");
    return DONE;
}

static int serve(int command, const uint8_t *data, size_t length)
{
    if (command == IDENTIFY && !length)
        return identify();
    if (command == TIMING && !length)
        return answer(DONE, &timing, sizeof timing);
    if (command == RESET && !length) {
        reset_streams();
        was_reset = 1;
        return DONE;
    }
    if (command == ENCODE && length == 1 + sizeof pcm) {
        copy(pcm, data + 1, sizeof pcm);
        return answer(was_reset ? encode(data[0]) : NOT_RESET, record, sizeof record);
    }
    if (command == DECODE && length == sizeof record) {
        copy(record, data, sizeof record);
        return answer(was_reset ? decode() : NOT_RESET, pcm, sizeof pcm);
    }
    return BAD_REQUEST;
}

int main(void)
{
    uint32_t last_crc = 0;

    timing.clock_hz = board_start();
    timing.counts_cycles = (uint32_t)board_counts_cycles();
    passed = self_test();
    identify(); /* For someone at a terminal. */
    for (size_t i = 0; i < reply_length; i++)
        board_send(reply[i]);

    for (reply_length = 0;;) {
        const size_t length = frame_receive(request, sizeof request);
        if (length < 2)
            continue;
        /* A request that comes again lost its reply, and must not advance a stream twice. */
        const uint32_t crc = frame_crc(request, length);
        if (!reply_length || crc != last_crc) {
            reply[0] = request[0];
            reply[1] = request[1] | REPLY;
            reply_length = 3;
            reply[2] = (uint8_t)serve(request[1], request + 2, length - 2);
            last_crc = crc;
        }
        frame_send(reply, reply_length);
    }
}
