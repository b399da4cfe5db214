/* What the encoder and the decoder both need. */
#include "lrac.h"

#include "model/codebooks.h"

const char *lrac_kernels(void)
{
    return LRAC_KERNELS;
}
