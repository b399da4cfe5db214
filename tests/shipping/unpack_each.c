/* Reads records of a frame count, a length and that many bytes. Prints each one's status and codes. Every buffer has
 * its exact size, so that the sanitizers see any byte beyond it. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lrac.h"

int main(void)
{
    for (int frames; (frames = getchar()) != EOF;) {
        const int bytes = getchar();
        uint8_t *packet = malloc(bytes), *again = malloc(bytes);
        uint16_t *codes = malloc(sizeof *codes * frames * LRAC_MAX_STAGES);
        assert(fread(packet, 1, bytes, stdin) == (size_t)bytes);
        const int stages = lrac_unpack(packet, bytes, frames, codes);
        printf("%d", stages);
        for (int i = 0; i < frames * stages; i++)
            printf(" %d", codes[i]);
        puts("");
        if (stages > 0) {
            assert(lrac_pack(codes, frames, stages, again, bytes) == bytes && !memcmp(packet, again, bytes));
            assert(lrac_pack(codes, frames, stages, again, bytes - 1) == LRAC_BAD_PACKET);
            assert(lrac_pack(codes, frames, 0, again, bytes) == LRAC_BAD_STAGES);
            codes[0] = LRAC_CODEBOOK_SIZE;
            assert(lrac_pack(codes, frames, stages, again, bytes) == LRAC_BAD_CODE);
        }
        free(packet), free(again), free(codes);
    }
    return 0;
}
