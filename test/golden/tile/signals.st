kernel linear(a: bf16[64, 512], b: bf16[64, 512]) -> (c: f32[64, 64]) { return a @ transpose(b) }

# $ stc %s --target=sm_90a --choose stages=3 --emit=tile -o - | sed -n '/^ *shared/,$p' | cut -c1-140
# >     shared #0 : u32[offset/32:64][offset:32] swizzle=(4, 32, 8) stages=3 start=0 stride=16384
# >     shared #1 : u32[offset/1024:2 offset/32:8 offset/256:4][offset:32] swizzle=(4, 32, 8) stages=3 start=8192 stride=16384
# >     shared #2 : i64[offset:4] start=49152 stride=32
# >     shared #3 : i64[offset:4] start=49184 stride=32
# >     arm #2[0, 0] at (3)
# >     arm #3[0, 0] at (3) {arrivals=4}
# >     barrier {async}
# >     producer do () {
# >       $p5 < (8) = loop {ahead=2} do () {
# >         $p6 < (2147483644) = let at ($p5)
# >         await #3[0, $p6 % 3] at (($p6 // 3 + 1) % 2)
# >         transfer @a[0] #0[$p6, 0] #2[0, $p6 % 3] {axis=(1024, 1, 128, $p5 * 128), axis=(64, 1024, 64, 0)}
# >         transfer @b[0] #1[$p6, 0] #2[0, $p6 % 3] {axis=(1024, 1, 128, $p5 * 128), axis=(8, 4096, 8, 0), axis=(4, 1024, 4, 0), axis=(2, 32768
# >         yield
# >       }
# >     }
# >     %0 = constant {code=0x0} : f32[]
# >     %1, $1 < (8) = loop (%0) {stages=3, ahead=1, runs} : f32[wave:4 lane:32 r16:2 r0:16] do (%2) {
# >       $p4 < (2147483644) = let at ($1)
# >       hold
# >       await #2[0, $p4 % 3] at (($p4 // 3) % 2)
# >       %3 = dot #0[$p4, 0] #1[$p4, 0] (%2) as [wave:4 r16:2 lane/4:8][r3:2 r0:4 lane:4 r2:2] {instruction=("wgmma.mma_async.sync.aligned.m64n
# >       wait (%3) {pending=1}
# >       arrive #3[0, ($p4 + 2) % 3] if ($p4 - 1)
# >       $p7 < (8) = let at (min($1 + 1, 7))
# >       yield (%3)
# >     }
# >     wait (%1) {pending=0}
# >     $2 < (64) = let at (($thread // 32) * 16 + ($thread // 4) % 8)
# >     $3 < (8) = let at ($r3 * 4 + $thread % 4)
# >     $4 < (64) = let at (($thread // 32) * 16 + ($thread // 4) % 8 + 8)
# >     %4 = take (%1) along [r16:2] : f32[wave:4 lane:32 r0:16]
# >     store @c[$2 * 64 + $3 * 8 + $r0 + $r1 * 2 + $r2 * 4] (%4)
# >     %5 = take (%1) at (1) along [r16:2] : f32[wave:4 lane:32 r0:16]
# >     store @c[$3 * 8 + $4 * 64 + $r0 + $r1 * 2 + $r2 * 4] (%5)
# >   }
# > }

# $ stc %s --target=sm_100a --choose stages=3 --emit=tile -o - | sed -n '/^ *shared/,$p' | cut -c1-72
# >     shared #0 : u32[] start=0 stride=16
# >     shared #1 : i64[offset:2] start=49184 stride=16
# >     shared #2 : u32[offset/32:64][offset:32] swizzle=(4, 32, 8) stages=3
# >     shared #3 : u32[offset/1024:2 offset/32:8 offset/256:4][offset:32] s
# >     shared #4 : i64[offset:4] start=49152 stride=32
# >     reserve #0[0, 0] at (64)
# >     arm #1[0, 0] at (2)
# >     barrier {async}
# >     %0 = fetch #0[0, 0] as [] : u32[]
# >     arm #4[0, 0] at (3)
# >     barrier {async}
# >     transfer @a[0] #2[0, 0] #4[0, 0] {axis=(1024, 1, 128, 0), axis=(64, 
# >     transfer @b[0] #3[0, 0] #4[0, 0] {axis=(1024, 1, 128, 0), axis=(8, 4
# >     $1 < (8) = loop {stages=3, ahead=1, runs} do () {
# >       hold {orders}
# >       barrier
# >       transfer @a[0] #2[$1 + 1, 0] #4[0, ($1 + 1) % 3] if (-$1 + 6) {axi
# >       transfer @b[0] #3[$1 + 1, 0] #4[0, ($1 + 1) % 3] if (-$1 + 6) {axi
# >       await #4[0, $1 % 3] at (($1 // 3) % 2)
# >       issue #1[0, $1 % 2] #2[$1, 0] #3[$1, 0] (%0) at (min($1, 1)) {inst
# >       await #1[0, ($1 + 1) % 2] at ((($1 + 1) // 2 + 1) % 2)
# >       $p4 < (8) = let at (min($1 + 1, 7))
# >       yield
# >     }
# >     await #1[0, 1] at (1)
# >     %1 = collect (%0) as [wave:4 r16:2 lane/4:8][r3:2 r0:4 lane:4 r2:2] 
# >     barrier
# >     release (%0) at (64)
# >     $2 < (64) = let at (($thread // 32) * 16 + ($thread // 4) % 8)
# >     $3 < (8) = let at ($r3 * 4 + $thread % 4)
# >     $4 < (64) = let at (($thread // 32) * 16 + ($thread // 4) % 8 + 8)
# >     %2 = take (%1) along [r16:2] : f32[wave:4 lane:32 r0:16]
# >     store @c[$2 * 64 + $3 * 8 + $r0 + $r1 * 2 + $r2 * 4] (%2)
# >     %3 = take (%1) at (1) along [r16:2] : f32[wave:4 lane:32 r0:16]
# >     store @c[$3 * 8 + $4 * 64 + $r0 + $r1 * 2 + $r2 * 4] (%3)
# >   }
# > }
