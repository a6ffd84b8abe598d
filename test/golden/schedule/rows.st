# A row's length decides how many threads share it.
kernel short(x: bf16[M, 16]) -> (y: bf16[M, 16]) { return softmax(x) }
kernel usual(x: bf16[M, 8192]) -> (y: bf16[M, 8192]) { return softmax(x) }
kernel long(x: bf16[M, 65536]) -> (y: bf16[M, 65536]) { return softmax(x) }
kernel longest(x: bf16[M, 10000000]) -> (y: bf16[M]) { return sum(x, axis=-1) }
kernel unknown(x: bf16[M, 8 * N]) -> (y: bf16[M, 8 * N]) { return softmax(x) }

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel short
# >   launch groups=(M // 131072) * 256 + (M % 131072 + 127) // 128 threads=256
# >     domain rows=(M // 131072) * 131072 lanes=2 vector=8 thread_rows=4x1
# >       store %10 (convert : bf16[M, 16]) to y columns=16
# >     domain rows=M % 131072 from=(M // 131072) * 131072 lanes=2 vector=8 thread_rows=1x1
# >       store %10 (convert : bf16[M, 16]) to y columns=16
# > kernel usual
# >   launch groups=M threads=256
# >     domain rows=M lanes=256 vector=8 thread_rows=1x1
# >       store %10 (convert : bf16[M, 8192]) to y columns=8192
# > kernel long
# >   launch groups=M threads=1024
# >     domain rows=M lanes=1024 vector=8 thread_rows=1x1
# >       store %10 (convert : bf16[M, 65536]) to y columns=65536
# > kernel longest
# >   workspace.0: [M, 1221, 1] of 32 bits
# >   launch groups=M * 1221 threads=256
# >     domain rows=M * 1221 lanes=256 vector=8 thread_rows=1x1
# >       store %7 (keep : f32[M, 1221, 1]) to workspace.0 columns=1
# >   launch groups=(M + 3) // 4 threads=256
# >     domain rows=M lanes=64 vector=4 thread_rows=1x1
# >       store %10 (convert : bf16[M, 1, 1]) to y via reshape via reshape columns=1
# > kernel unknown when N * 8 <= 262144
# >   launch groups=-M * min(max(-max(N * 8, 1) + 2049, 0), 1) - ((M + 3) // 4) * min(max(-max(N * 8, 1) + 513, 0), 1) + ((M + 3) // 4) * min(max(-max(N * 8, 1) + 2049, 0), 1) + ((M + 31) // 32) * min(max(-max(N * 8, 1) + 513, 0), 1) + M threads=256
# >     domain rows=M if=min(max(-max(N * 8, 1) + 513, 0), 1) lanes=8 vector=8 thread_rows=1x1
# >       store %15 (convert : bf16[M, N * 8]) to y columns=N * 8
# >     domain rows=M if=-min(max(-max(N * 8, 1) + 513, 0), 1) + min(max(-max(N * 8, 1) + 2049, 0), 1) lanes=64 vector=8 thread_rows=1x1
# >       store %15 (convert : bf16[M, N * 8]) to y columns=N * 8
# >     domain rows=M if=-min(max(-max(N * 8, 1) + 2049, 0), 1) + 1 lanes=256 vector=8 thread_rows=1x1
# >       store %15 (convert : bf16[M, N * 8]) to y columns=N * 8
# > kernel unknown when N * 8 >= 262145
# >   workspace.0: [M, (N + 1023) // 1024, 1] of 32 bits
# >   workspace.1: [M, (N + 1023) // 1024, 1] of 32 bits
# >   workspace.2: [M, 1, 1] of 32 bits
# >   workspace.3: [M, 1, 1] of 32 bits
# >   launch groups=M * ((N + 1023) // 1024) threads=256
# >     domain rows=M * ((N + 1023) // 1024) lanes=256 vector=8 thread_rows=1x1
# >       store %7 (keep : f32[M, (N + 1023) // 1024, 1]) to workspace.0 columns=1
# >   launch groups=-M * min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) - ((M + 3) // 4) * min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + ((M + 3) // 4) * min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) + ((M + 31) // 32) * min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + M threads=256
# >     domain rows=M if=min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) lanes=8 vector=4 thread_rows=1x1
# >       store %9 (max : f32[M, 1, 1]) to workspace.2 columns=1
# >     domain rows=M if=-min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) lanes=64 vector=4 thread_rows=1x1
# >       store %9 (max : f32[M, 1, 1]) to workspace.2 columns=1
# >     domain rows=M if=-min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) + 1 lanes=256 vector=4 thread_rows=1x1
# >       store %9 (max : f32[M, 1, 1]) to workspace.2 columns=1
# >   launch groups=M * ((N + 1023) // 1024) threads=256
# >     domain rows=M * ((N + 1023) // 1024) lanes=256 vector=8 thread_rows=1x1
# >       store %20 (keep : f32[M, (N + 1023) // 1024, 1]) to workspace.1 columns=1
# >   launch groups=-M * min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) - ((M + 3) // 4) * min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + ((M + 3) // 4) * min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) + ((M + 31) // 32) * min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + M threads=256
# >     domain rows=M if=min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) lanes=8 vector=4 thread_rows=1x1
# >       store %22 (sum : f32[M, 1, 1]) to workspace.3 columns=1
# >     domain rows=M if=-min(max(-max((N + 1023) // 1024, 1) + 513, 0), 1) + min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) lanes=64 vector=4 thread_rows=1x1
# >       store %22 (sum : f32[M, 1, 1]) to workspace.3 columns=1
# >     domain rows=M if=-min(max(-max((N + 1023) // 1024, 1) + 2049, 0), 1) + 1 lanes=256 vector=4 thread_rows=1x1
# >       store %22 (sum : f32[M, 1, 1]) to workspace.3 columns=1
# >   launch groups=((M * N) // 262144) * 256 + ((M * N) % 262144 + 255) // 256 threads=256
# >     domain rows=((M * N) // 262144) * 2097152 lanes=1 vector=8 thread_rows=4x8
# >       store %31 (convert : bf16[M, N * 8]) to y columns=1
# >     domain rows=((M * N) % 262144) * 8 from=((M * N) // 262144) * 2097152 lanes=1 vector=8 thread_rows=1x8
# >       store %31 (convert : bf16[M, N * 8]) to y columns=1
