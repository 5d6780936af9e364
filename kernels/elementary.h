/* Elementary functions in double precision that give the same bits on every machine, which libm's
 * do not. They use only operations that IEEE 754 fixes, and are good to a few units in the last
 * place. */
#pragma once

/* Zero below -700 and infinite above 700. */
double elementary_exp(double x);

/* For positive, finite x. */
double elementary_log(double x);

/* For |x| up to about 1e8. */
void elementary_sincos(double x, double *sine, double *cosine);
