#include "lrac.h"

#include "model/encoder.h"

void lrac_encoder_reset(lrac_encoder *encoder)
{
    lrac_clear_histories(histories, LRAC_COUNT(histories), encoder->arena, LRAC_COUNT(encoder->arena));
    encoder->frame = 0;
}

LRAC_CODE_SECTION int lrac_encode(lrac_encoder *encoder, const int16_t *pcm, int stages, uint16_t *codes)
{
    if (!LRAC_IS_USABLE(stages))
        return LRAC_BAD_STAGES;
    lrac_take_pcm(pcm, encoder->sums);
    run_layers(encoder->sums, encoder->arena, encoder->frame);
    lrac_search(&search, encoder->arena + OUTPUT, stages, encoder->sums, codes);
    lrac_shift_histories(histories, LRAC_COUNT(histories), encoder->arena);
    encoder->frame += encoder->frame < STARTUP_FRAMES;
    return LRAC_OK;
}
