kernel written(inout c: bf16[4096, 64], x: bf16[8, 64], p: i32, j: i32[8]) -> (y: bf16[8, 64]) {
  c[p:p + 8] = x
  return c[j]
}

# The old rows are saved before the write.
kernel both(inout c: f32[4096, 64], x: f32[8, 64], p: i32, j: i32[8]) -> (y: f32[8, 64]) {
  old = c[j]
  c[p:p + 8] = x
  return c[j] - old
}

kernel merged(x: f32[2048]) -> (v: f32[2048], i: i32[2048]) { return sort(x, descending=true) }

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel written
# >   launch groups=1 threads=256
# >     domain rows=512 lanes=1 vector=8 thread_rows=1x8
# >       store %2 (input : bf16[8, 64]) to c via scatter columns=1
# >   launch groups=1 threads=256
# >     domain rows=512 lanes=1 vector=8 thread_rows=1x8
# >       store %8 (gather : bf16[8, 64]) to y columns=1
# > kernel both
# >   workspace.0: [8, 64] of 32 bits
# >   launch groups=1 threads=256
# >     domain rows=512 lanes=1 vector=4 thread_rows=1x4
# >       store %5 (gather : f32[8, 64]) to workspace.0 columns=1
# >   launch groups=1 threads=256
# >     domain rows=512 lanes=1 vector=4 thread_rows=1x4
# >       store %2 (input : f32[8, 64]) to c via scatter columns=1
# >   launch groups=1 threads=256
# >     domain rows=512 lanes=1 vector=4 thread_rows=1x4
# >       store %10 (sub : f32[8, 64]) to y columns=1
# > kernel merged
# >   workspace.0: [2048] of 32 bits
# >   workspace.1: [2048] of 32 bits
# >   workspace.2: [2048] of 32 bits
# >   workspace.3: [2048] of 32 bits
# >   workspace.4: [2048] of 32 bits
# >   launch groups=2 threads=256
# >     domain rows=2048 lanes=1 vector=4 thread_rows=1x4
# >       store %40 (broadcast : i32[2048]) to workspace.4 columns=1
# >       store %44 (broadcast : i32[2048]) to workspace.3 columns=1
# >       store %97 (broadcast : i32[2048]) to workspace.2 columns=1
# >       store %101 (broadcast : i32[2048]) to workspace.1 columns=1
# >       store %153 (broadcast : i32[2048]) to workspace.0 columns=1
# >   launch groups=128 threads=256
# >     domain rows=2048 lanes=16 vector=4 thread_rows=1x1
# >       store %11 (where : i32[2048]) to workspace.4 via reshape via scatter columns=1
# >       store %15 (broadcast : i32[1, 2048, 1]) to workspace.3 via scatter columns=1
# >   launch groups=32 threads=256
# >     domain rows=2048 lanes=4 vector=4 thread_rows=1x1
# >       store %41 (scatter : i32[2048]) to workspace.2 via reshape via scatter columns=1
# >       store %45 (scatter : i32[2048]) to workspace.1 via reshape via scatter columns=1
# >   launch groups=8 threads=256
# >     domain rows=2048 lanes=1 vector=4 thread_rows=1x1
# >       store %102 (scatter : i32[2048]) to workspace.0 via reshape via scatter columns=1
# >   launch groups=2 threads=256
# >     domain rows=2048 lanes=1 vector=4 thread_rows=1x4
# >       store %157 (take_along_axis : f32[2048]) to v columns=1
# >       store %162 (where : i32[2048]) to i columns=1
