kernel linear(a: bf16[M, 512], b: bf16[64, 512]) -> (c: bf16[M, 64]) { return bf16(a @ transpose(b)) }

# $ stc %s --target=sm_90a -o /dev/null -print-after=specialize 2>&1 | sed -n '/^  domain.*specialized/,/^  }/p' | grep -vE 'take|convert|store' | cut -c1-88
# >   domain groups=((M + 127) // 128) specialized {
# >     product "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 tile=128x64x64 waves=8
# >     shared #0 : u32[offset/32:128][offset:32] swizzle=(4, 32, 8) stages=4
# >     shared #1 : u32[offset/1024:2 offset/32:8 offset/256:4][offset:32] swizzle=(4, 32, 8
# >     shared #2 : i64[offset:4]
# >     shared #3 : i64[offset:4]
# >     $3 < (2147483647) = let at (-$group + (M + 127) // 128 - 1)
# >     $2 < (2147483647) = grid
# >     arm #2[0, 0] at (4)
# >     arm #3[0, 0] at (4) {arrivals=8}
# >     producer do () {
# >       $p11 < ($3 // ($2 + 1) + 1) = loop {runs} do () {
# >         $p12 < (min((M + 127) // 128, 2147483647)) = let at ($2 * $p11 + $group + $p11)
# >         $p13 < ((M + 127) // 128) = let at ($p12)
# >         $p14 < (8) = loop {ahead=3} do () {
# >           $p15 < (2147483643) = let at ($p11 * 8 + $p14)
# >           await #3[0, $p15 % 4] at (($p15 // 4 + 1) % 2)
# >           transfer @a[0] #0[$p15, 0] #2[0, $p15 % 4] {axis=(1024, 1, 128, $p14 * 128), a
# >           transfer @b[0] #1[$p15, 0] #2[0, $p15 % 4] {axis=(1024, 1, 128, $p14 * 128), a
# >           yield
# >         }
# >         yield
# >       }
# >     }
# >     %0 = constant {code=0x0} : f32[]
# >     $10 < (8) = let at ($r3 * 4 + $thread % 4)
# >     $4 < ($3 // ($2 + 1) + 1) = loop {runs} do () {
# >       $5 < (min((M + 127) // 128, 2147483647)) = let at ($2 * $4 + $4 + $group)
# >       $6 < ((M + 127) // 128) = let at ($5)
# >       %1, $7 < (8) = loop (%0) {stages=4} : f32[wave:8 lane:32 r16:2 r0:16] do (%2) {
# >         $p10 < (2147483643) = let at ($4 * 8 + $7)
# >         await #2[0, $p10 % 4] at (($p10 // 4) % 2)
# >         %3 = dot #0[$p10, ($thread // 128) * 2048] #1[$p10, 0] (%2) as [wave:8 r16:2 lan
# >         arrive #3[0, ($p10 + 3) % 4] if ($p10 - 1)
# >         yield (%3)
# >       }
# >       $8 < (128) = let at (min(M - $6 * 128, 128) - 1)
# >       $9 < (M) = let at ($6 * 128 + min(($thread // 32) * 16 + ($thread // 4) % 8, $8))
# >       $11 < (M) = let at ($6 * 128 + min(($thread // 32) * 16 + ($thread // 4) % 8 + 8, 
# >       yield
# >     }
# >   }
