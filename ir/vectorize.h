// For the few loops in which checking a large product spends its time.
#pragma once

/// Compiles a function for AVX2 as well, and lets the loader pick. The results are the same.
#ifdef __x86_64__
#define STC_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define STC_VECTORIZED
#endif
