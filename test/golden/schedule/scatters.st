# Few indices are compared with each other, in the scatter's own launch.
kernel few(inout d: f32[P, 64], i: i32[100], v: f32[100, 64]) { d[i] = v }

# Any number go through a table of last positions, but for an inout under promote.
kernel many(inout d: f32[P, 64], i: i32[4096], v: f32[4096, 64]) { d[i] = v }

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel few
# >   launch groups=13 threads=256
# >     domain rows=100 lanes=32 vector=4 thread_rows=1x1
# >       store %3 (input : f32[100, 64]) to d via scatter columns=64
# > kernel many
# >   launch groups=256 threads=256
# >     domain rows=262144 lanes=1 vector=4 thread_rows=1x4
# >       store %3 (input : f32[4096, 64]) to d via scatter columns=1

# $ stc %s --target=gfx942 --emit=schedule -o - --numerics=strict
# > kernel few
# >   launch groups=13 threads=256
# >     domain rows=100 lanes=32 vector=4 thread_rows=1x1
# >       store %3 (input : f32[100, 64]) to d via scatter columns=64
# > kernel many
# >   workspace.0: [P] of 32 bits
# >   launch groups=(P // 1048576) * 256 + (P % 4 + 255) // 256 + ((P // 4) % 262144 + 255) // 256 threads=256
# >     domain rows=(P // 1048576) * 1048576 lanes=1 vector=4 thread_rows=4x4
# >       store %7 (broadcast : i32[P]) to workspace.0 columns=1
# >     domain rows=((P // 4) % 262144) * 4 from=(P // 1048576) * 1048576 lanes=1 vector=4 thread_rows=1x4
# >       store %7 (broadcast : i32[P]) to workspace.0 columns=1
# >     domain rows=P % 4 from=(P // 1048576) * 1048576 + ((P // 4) % 262144) * 4 lanes=1 vector=4 thread_rows=1x1
# >       store %7 (broadcast : i32[P]) to workspace.0 columns=1
# >   launch groups=4 threads=256
# >     domain rows=4096 lanes=1 vector=4 thread_rows=1x4
# >       store %5 (iota : i32[4096]) to workspace.0 via scatter columns=1
# >   launch groups=256 threads=256
# >     domain rows=262144 lanes=1 vector=4 thread_rows=1x4
# >       store %3 (input : f32[4096, 64]) to d via scatter columns=1
