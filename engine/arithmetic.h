/* The version of the kernels' arithmetic, for those who store replies. */
#pragma once

/* Builds with the same version give the same logits for a quantized model. */
int arithmetic_version(void);
