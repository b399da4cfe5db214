#include "lrac.h"

#include "lrac_concealment.h"
#include "model/decoder.h"

void lrac_decoder_reset(lrac_decoder *decoder)
{
    lrac_clear_histories(histories, LRAC_COUNT(histories), decoder->arena, LRAC_COUNT(decoder->arena));
    decoder->frame = 0;
    start_concealment(decoder);
}

static int check(const uint16_t *codes, int stages)
{
    if (!LRAC_IS_USABLE(stages))
        return LRAC_BAD_STAGES;
    for (int stage = 0; stage < stages; stage++)
        if (codes[stage] >= LRAC_CODEBOOK_SIZE)
            return LRAC_BAD_CODE;
    return LRAC_OK;
}

LRAC_CODE_SECTION int lrac_decode(lrac_decoder *decoder, const uint16_t *codes, int stages, int16_t *pcm)
{
    const int status = codes ? check(codes, stages) : LRAC_OK;
    hold(decoder, status == LRAC_OK ? codes : 0, stages);
    lrac_look_up(&lookup, decoder->held_codes, decoder->held_stages, decoder->sums);
    run_layers(decoder->sums, decoder->arena, decoder->frame);
    conceal(decoder, decoder->arena + OUTPUT, pcm);
    lrac_shift_histories(histories, LRAC_COUNT(histories), decoder->arena);
    decoder->frame += decoder->frame < STARTUP_FRAMES;
    return status;
}
