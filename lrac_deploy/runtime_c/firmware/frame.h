/* Frames on the serial line: a payload and its CRC-32 (zlib's, little-endian), delimited as in SLIP (RFC 1055). */
#ifndef LRAC_FRAME_H
#define LRAC_FRAME_H

#include <stddef.h>
#include <stdint.h>

#define FRAME_CRC_BYTES 4

uint32_t frame_crc(const void *data, size_t length);

/* Waits for a frame that is intact and fits, with its CRC, in `capacity` bytes. Returns the payload's length. */
size_t frame_receive(uint8_t *payload, size_t capacity);
void frame_send(const uint8_t *payload, size_t length);

#endif
