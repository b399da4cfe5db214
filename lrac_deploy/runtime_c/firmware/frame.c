#include "frame.h"

#include "board.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

#define CRC_OF_INTACT_FRAME 0x2144DF1Cu

uint32_t frame_crc(const void *data, size_t length)
{
    uint32_t crc = ~0u;
    for (const uint8_t *byte = data; length--; byte++) {
        crc ^= *byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

size_t frame_receive(uint8_t *payload, size_t capacity)
{
    for (;;) {
        size_t length = 0;
        int escaped = 0, overflowed = 0;
        for (uint8_t byte; (byte = board_receive()) != END; escaped = byte == ESCAPE) {
            if (byte == ESCAPE)
                continue;
            if (length == capacity)
                overflowed = 1;
            else
                payload[length++] = !escaped ? byte : byte == ESCAPED_END ? END : ESCAPE;
        }
        if (!overflowed && length > FRAME_CRC_BYTES && frame_crc(payload, length) == CRC_OF_INTACT_FRAME)
            return length - FRAME_CRC_BYTES;
    }
}

static void send_escaped(uint8_t byte)
{
    if (byte == END || byte == ESCAPE) {
        board_send(ESCAPE);
        byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
    }
    board_send(byte);
}

void frame_send(const uint8_t *payload, size_t length)
{
    const uint32_t crc = frame_crc(payload, length);
    board_send(END);
    for (size_t i = 0; i < length; i++)
        send_escaped(payload[i]);
    for (int i = 0; i < FRAME_CRC_BYTES; i++)
        send_escaped((uint8_t)(crc >> 8 * i));
    board_send(END);
}
