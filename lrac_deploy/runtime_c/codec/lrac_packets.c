#include "lrac.h"

static int fits(int frames)
{
    return frames >= LRAC_MIN_PACKET_FRAMES && frames <= LRAC_MAX_PACKET_FRAMES;
}

int32_t lrac_pack(const uint16_t *codes, int frames, int stages, uint8_t *packet, int32_t capacity)
{
    uint32_t waiting = 0;
    int bits = 0;
    if (!LRAC_IS_USABLE(stages))
        return LRAC_BAD_STAGES;
    if (!fits(frames) || capacity < LRAC_PACKET_BYTES(frames, stages))
        return LRAC_BAD_PACKET;
    for (int i = 0; i < frames * stages; i++) {
        if (codes[i] >= LRAC_CODEBOOK_SIZE)
            return LRAC_BAD_CODE;
        waiting = waiting << LRAC_CODE_BITS | codes[i];
        for (bits += LRAC_CODE_BITS; bits >= 8; bits -= 8)
            *packet++ = (uint8_t)(waiting >> (bits - 8));
    }
    if (bits)
        *packet = (uint8_t)(waiting << (8 - bits));
    return LRAC_PACKET_BYTES(frames, stages);
}

int lrac_unpack(const uint8_t *packet, int32_t bytes, int frames, uint16_t *codes)
{
    uint32_t waiting = 0;
    int bits = 0, stages = fits(frames) ? LRAC_MAX_STAGES : 0;
    while (stages && LRAC_PACKET_BYTES(frames, stages) != bytes)
        stages--;
    if (!stages)
        return LRAC_BAD_PACKET;
    if (!LRAC_IS_USABLE(stages))
        return LRAC_BAD_STAGES;
    for (int i = 0; i < frames * stages; i++) {
        for (; bits < LRAC_CODE_BITS; bits += 8)
            waiting = waiting << 8 | *packet++;
        bits -= LRAC_CODE_BITS;
        codes[i] = (uint16_t)(waiting >> bits);
        waiting &= (1u << bits) - 1;
        if (codes[i] >= LRAC_CODEBOOK_SIZE)
            return LRAC_BAD_CODE;
    }
    return waiting ? LRAC_BAD_PACKET : stages;
}
