kernel linear(a: fp8[M, 4096], b: fp8[4096, 4096], s: f32[M, 1]) -> (c: bf16[M, 4096]) {
  return bf16(a @ transpose(b) * s)
}

# Both products share a loop, and the third has to wait for them.
kernel gated(x: bf16[2048, 1024], g: mxfp4[4096, 1024], u: mxfp4[4096, 1024], d: bf16[4096, 1024])
    -> (y: f32[2048, 1024]) {
  return bf16(silu(x @ transpose(g)) * (x @ transpose(u))) @ d
}

# This is too small for the matrix cores.
kernel rotate(x: f32[M, 3], r: f32[3, 3]) -> (y: f32[M, 3]) {
  return x @ r
}

# $ stc %s --target=gfx942 --emit=schedule -o -
# > kernel linear
# >   launch groups=((M + 255) // 256) * 16 threads=512 when M >= 3841
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=256x256x128 waves=2x4x1 stages=1: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 255) // 256) * 32 threads=512 when max(-M + 1793, 0) + max(M - 3840, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=256x128x128 waves=4x2x1 stages=1: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 127) // 128) * 32 threads=256 when max(-M + 897, 0) + max(M - 1792, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=128x128x128 waves=2x2x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 127) // 128) * 64 threads=256 when max(-M + 385, 0) + max(M - 896, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=128x64x128 waves=2x2x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 63) // 64) * 64 threads=256 when max(-M + 193, 0) + max(M - 384, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=64x64x128 waves=2x2x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 63) // 64) * 128 threads=256 when max(-M + 65, 0) + max(M - 192, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=64x32x256 waves=2x2x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 63) // 64) * 256 threads=256 when max(-M + 17, 0) + max(M - 64, 0) == 0
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=64x16x256 waves=4x1x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# >   launch groups=((M + 15) // 16) * 256 threads=256 when M <= 16
# >     domain rows=M mfma.f32.16x16x32.fp8.fp8 tile=16x16x1024 waves=1x1x1 stages=2: f8e4m3fnuz, f8e4m3fnuz
# >       store %6 (convert : bf16[M, 4096]) to c columns=4096
# > kernel gated
# >   workspace.0: [2048, 4096] of 16 bits
# >   launch groups=512 threads=512
# >     domain rows=2048 mfma.f32.16x16x16bf16.1k tile=256x64x64 waves=4x2x1 stages=1: bf16, mxfp4 as bf16, mxfp4 as bf16
# >       store %58 (convert : bf16[2048, 4096]) to workspace.0 columns=4096
# >   launch groups=256 threads=256
# >     domain rows=2048 mfma.f32.16x16x16bf16.1k tile=128x64x64 waves=2x2x1 stages=2 leaves=4: bf16, bf16 transposed
# >       store %59 (matmul : f32[2048, 1024]) to y columns=1024
# > kernel rotate
# >   launch groups=((M * 3) // 65536) * 256 + ((M * 3) % 65536 + 63) // 64 threads=256
# >     domain rows=((M * 3) // 65536) * 65536 lanes=4 vector=4 thread_rows=4x1
# >       store %6 (sum : f32[M, 3, 1]) to y via reshape columns=1
# >     domain rows=(M * 3) % 65536 from=((M * 3) // 65536) * 65536 lanes=4 vector=4 thread_rows=1x1
# >       store %6 (sum : f32[M, 3, 1]) to y via reshape columns=1

# $ stc %s --target=sm_90a --explain -o /dev/null | grep -E "^kernel|launch|when|product|shared m"
# > kernel linear of products.st, on sm_90a, under promote
# >   launch linear$0
# >     only when      M >= 769
# >     product        wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 tile=128x256x128 waves=8x1x1 stages=4: f8e4m3fn by TMA, f8e4m3fn by TMA
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  196672 bytes
# >   launch linear$1
# >     only when      max(-M + 385, 0) + max(M - 768, 0) == 0
# >     product        wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 tile=128x128x128 waves=8x1x1 stages=4: f8e4m3fn by TMA, f8e4m3fn by TMA
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  131136 bytes
# >   launch linear$2
# >     only when      max(-M + 129, 0) + max(M - 384, 0) == 0
# >     product        wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 tile=128x64x128 waves=8x1x1 stages=4: f8e4m3fn by TMA, f8e4m3fn by TMA
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  98368 bytes
# >   launch linear$3
# >     only when      max(-M + 65, 0) + max(M - 128, 0) == 0
# >     product        wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 tile=64x64x128 waves=4x1x1 stages=4: f8e4m3fn by TMA, f8e4m3fn by TMA
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  65600 bytes
# >   launch linear$4
# >     only when      M <= 64
# >     product        wgmma.mma_async.sync.aligned.m64n32k32.f32.e4m3.e4m3 tile=64x32x128 waves=4x1x1 stages=8: f8e4m3fn by TMA, f8e4m3fn by TMA
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  98432 bytes
# > kernel gated of products.st, on sm_90a, under promote
# >   launch gated$0
# >     product        wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 tile=128x64x64 waves=8x1x1 stages=4: bf16 by TMA, mxfp4 as bf16, mxfp4 as bf16
# >     bound by       the bandwidth of shared memory
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  131136 bytes
# >   launch gated$1
# >     product        wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 tile=128x128x64 waves=8x1x1 stages=4 leaves=2: bf16 by TMA, bf16 transposed copied
# >     bound by       the bandwidth of shared memory
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  131136 bytes
# >     launches       2
# > kernel rotate of products.st, on sm_90a, under promote
# >   launch rotate
# >     registers      chosen by the driver when it loads the PTX
# >     shared memory  0 bytes
