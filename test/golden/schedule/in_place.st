# A row that reads only itself is overwritten at once.
kernel reversed_rows(inout x: f32[M, 256]) { x = x[:, ::-1] / sum(x, axis=-1, keepdims=true) }

# One that reads other rows goes through a workspace.
kernel transposed(inout x: f32[256, 256]) { x = transpose(x) }

kernel scattered(inout cache: bf16[P, 128], slots: i32[8], rows: bf16[8, 128]) {
  cache = scatter(cache, slots, rows)
}

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel reversed_rows
# >   launch groups=(M // 4096) * 256 + (M % 4096 + 3) // 4 threads=256
# >     domain rows=(M // 4096) * 4096 lanes=64 vector=4 thread_rows=4x1 in_place
# >       store %4 (div : f32[M, 256]) to x columns=256
# >     domain rows=M % 4096 from=(M // 4096) * 4096 lanes=64 vector=4 thread_rows=1x1 in_place
# >       store %4 (div : f32[M, 256]) to x columns=256
# > kernel transposed
# >   workspace.0: [256, 256] of 32 bits
# >   launch groups=16 threads=256
# >     domain rows=256 lanes=16 vector=4 thread_rows=4x1
# >       transpose x through shared memory
# >       store %2 (transpose : f32[256, 256]) to workspace.0 columns=256
# >   launch groups=64 threads=256
# >     domain rows=65536 lanes=1 vector=4 thread_rows=1x4
# >       store %2 (transpose : f32[256, 256]) to x columns=1
# > kernel scattered
# >   launch groups=1 threads=256
# >     domain rows=8 lanes=16 vector=8 thread_rows=1x1
# >       store %3 (input : bf16[8, 128]) to cache via scatter columns=128
