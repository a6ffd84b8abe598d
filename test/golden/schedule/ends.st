# What does not fill a workgroup, or a vector, is a domain of its own.
kernel whole(x: bf16[M, 8192]) -> (y: bf16[M, 8192]) { return x * x }
kernel vectors(x: bf16[M, 2880]) -> (y: bf16[M, 2880]) { return x * x }
kernel any(x: bf16[N]) -> (y: bf16[N]) { return x * x }

# Only the launcher knows whether these rows are aligned.
kernel variants(x: bf16[M, N], b: bf16[N]) -> (y: bf16[M, N]) { return x + b }

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel whole
# >   launch groups=(M // 64) * 64 + (M % 64) * 4 threads=256
# >     domain rows=(M // 64) * 524288 lanes=1 vector=8 thread_rows=4x8
# >       store %3 (convert : bf16[M, 8192]) to y columns=1
# >     domain rows=(M % 64) * 8192 from=(M // 64) * 524288 lanes=1 vector=8 thread_rows=1x8
# >       store %3 (convert : bf16[M, 8192]) to y columns=1
# > kernel vectors
# >   launch groups=((M * 45) // 8192) * 64 + ((M * 45) % 8192 + 31) // 32 threads=256
# >     domain rows=((M * 45) // 8192) * 524288 lanes=1 vector=8 thread_rows=4x8
# >       store %3 (convert : bf16[M, 2880]) to y columns=1
# >     domain rows=((M * 45) % 8192) * 64 from=((M * 45) // 8192) * 524288 lanes=1 vector=8 thread_rows=1x8
# >       store %3 (convert : bf16[M, 2880]) to y columns=1
# > kernel any
# >   launch groups=(N // 524288) * 64 + (N % 8 + 255) // 256 + ((N // 8) % 65536 + 255) // 256 threads=256
# >     domain rows=(N // 524288) * 524288 lanes=1 vector=8 thread_rows=4x8
# >       store %3 (convert : bf16[N]) to y columns=1
# >     domain rows=((N // 8) % 65536) * 8 from=(N // 524288) * 524288 lanes=1 vector=8 thread_rows=1x8
# >       store %3 (convert : bf16[N]) to y columns=1
# >     domain rows=N % 8 from=(N // 524288) * 524288 + ((N // 8) % 65536) * 8 lanes=1 vector=8 thread_rows=1x1
# >       store %3 (convert : bf16[N]) to y columns=1
# > kernel variants when N % 8 == 0
# >   launch groups=((M * N/8) // 65536) * 64 + ((M * N/8) % 65536 + 255) // 256 threads=256
# >     domain rows=((M * N/8) // 65536) * 524288 lanes=1 vector=8 thread_rows=4x8
# >       store %5 (convert : bf16[M, N/8 * 8]) to y columns=1
# >     domain rows=((M * N/8) % 65536) * 8 from=((M * N/8) // 65536) * 524288 lanes=1 vector=8 thread_rows=1x8
# >       store %5 (convert : bf16[M, N/8 * 8]) to y columns=1
# > kernel variants when N % 8 != 0
# >   launch groups=((M * N) // 524288) * 64 + ((M * N) % 8 + 255) // 256 + (((M * N) // 8) % 65536 + 255) // 256 threads=256
# >     domain rows=((M * N) // 524288) * 524288 lanes=1 vector=8 thread_rows=4x8
# >       store %5 (convert : bf16[M, N]) to y columns=1
# >     domain rows=(((M * N) // 8) % 65536) * 8 from=((M * N) // 524288) * 524288 lanes=1 vector=8 thread_rows=1x8
# >       store %5 (convert : bf16[M, N]) to y columns=1
# >     domain rows=(M * N) % 8 from=((M * N) // 524288) * 524288 + (((M * N) // 8) % 65536) * 8 lanes=1 vector=8 thread_rows=1x1
# >       store %5 (convert : bf16[M, N]) to y columns=1
