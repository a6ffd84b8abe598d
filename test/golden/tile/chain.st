# The scores become the second product's left side where they are, and nothing carried is stored.
kernel chain(q: f16[64, 32], k: f16[S, 32], v: f16[S, 32]) -> (o: f32[64, 32]) {
  o = full([64, 32], f32(0))
  for j in 0..S // 32 {
    s = q @ transpose(k[j * 32:(j + 1) * 32])
    o += f16(s - max(s, axis=1, keepdims=true)) @ v[j * 32:(j + 1) * 32]
  }
  return o
}

# $ stc %s --target=sm_80 -D S=256 -o /dev/null -print-after=plan 2>&1 | sed -n '/^tiles/,$p'
# > tiles {target=sm_80, after=plan}
# >
# > kernel chain
# > launch threads=128 residents=1 {
# >   parameter @q : f16[64, 32]
# >   parameter @k : f16[256, 32]
# >   parameter @v : f16[256, 32]
# >   parameter @o : f32[64, 32]
# >   reads (36864) writes (8192)
# >   domain groups=(1) {
# >     product "mma.m16n8k16.row.col.f32.f32 tile=64x32x32 waves=4x1x1 chained: f16, f16 transposed"
# >     product "mma.m16n8k16.row.col.f32.f32 tile=64x32x32 waves=4x1x1 chained: f16, f16"
# >     shared #0 : u32[offset/16:32][offset:16] swizzle=(4, 32, 4)
# >     shared #1 : u32[offset/16:32][offset:16] swizzle=(4, 32, 4)
# >     %0 = constant {code=0x0} : i32[]
# >     $1 < (64) = let at ($r16 * 8 + ($thread // 32) * 16 + ($thread // 4) % 8)
# >     %1 = constant {code=0x0} : f32[]
# >     %2 = load @q[$1 * 32 + $r0 + $r1 * 8 + $r2 * 16 + ($thread % 4) * 2] : f16[wave:4 lane:32 r16:2 r0:8]
# >     %3 = constant {code=0x20} : i32[]
# >     %4 = constant {code=0x80000000} : u32[]
# >     %5 = constant {code=0x5} : u32[]
# >     %6 = constant {code=0x0} : u32[]
# >     %7 = bits (%2) along [r0:2] : u32[wave:4 lane:32 r16:2 r1:4]
# >     %8, $2 < (8) = loop (%1) {stages=2} : f32[wave:4 lane:32 r16:2 r0:8] do (%9) {
# >       %10 = position at ($2) : i32[]
# >       %11 = map add (%0, %10) : i32[]
# >       %12 = map mul (%11, %3) : i32[]
# >       %13 = bits (%12) : u32[]
# >       %14 = map xor (%13, %4) : u32[]
# >       %15 = map shr (%14, %5) : u32[]
# >       $3 < (134217728) = index (%15)
# >       copy @k[$thread * 8 + ($3 % 8) * 1024] #0[0, 0] as [wave:4 lane/4:8][lane:4 r1:4] if ($3 // 8 - 8388608, -($3 // 8) + 8388608)
# >       %16 = fetch #0[0, 0] along [r1:4] as [r16:4 lane/4:8][r1:4 lane:4] {matrices} : u32[lane:32 r16:4 r1:4]
# >       %17 = dot (%1, %7, %16) as [wave:4 r16:2 lane/4:8][r1:4 lane:4 r0:2], [wave:4 r16:2 lane/4:8][r1:4 lane:4], [r16:4 lane/4:8][r1:4 lane:4] {instruction=("mma.m16n8k16.row.col.f32.f32", f16, f16, 16, 8)} : f32[wave:4 lane:32 r16:2 r0:8]
# >       %18 = reduce max (%17) along [r0:8] : f32[wave:4 lane:32 r16:2]
# >       %19 = reduce max (%18) along [lane:4] : f32[wave:4 lane/4:8 r16:2]
# >       %20 = map sub (%17, %19) : f32[wave:4 lane:32 r16:2 r0:8]
# >       %21 = map convert (%20) : f16[wave:4 lane:32 r16:2 r0:8]
# >       %22 = bits (%21) along [r0:2] : u32[wave:4 lane:32 r16:2 r1:4]
# >       %23 = load @v[$r0 * 32 + $r1 * 64 + $r2 * 128 + $thread // 4 + ($3 % 8) * 1024 + ($thread % 4) * 256] : f16[wave:4 lane:32 r0:8]
# >       %24 = test if ($3 // 8 - 8388608, -($3 // 8) + 8388608) : bool[]
# >       %25 = bits (%23) along [r0:2] : u32[wave:4 lane:32 r1:4]
# >       %26 = map where (%24, %25, %6) : u32[wave:4 lane:32 r1:4]
# >       %27 = bits (%26) at ($r0 * 16) : f16[wave:4 lane:32 r0:8]
# >       %28 = bits (%27) along [r0:2] : u32[wave:4 lane:32 r1:4]
# >       share #1[0, 0] (%28) as [wave:4 lane/4:8][lane:4 r1:4]
# >       %29 = fetch #1[0, 0] along [r1:4] as [r16:4 lane/4:8][r1:4 lane:4] {matrices} : u32[lane:32 r16:4 r1:4]
# >       %30 = dot (%1, %22, %29) as [wave:4 r16:2 lane/4:8][r1:4 lane:4 r0:2], [wave:4 r16:2 lane/4:8][r1:4 lane:4], [r16:4 lane/4:8][r1:4 lane:4] {instruction=("mma.m16n8k16.row.col.f32.f32", f16, f16, 16, 8)} : f32[wave:4 lane:32 r16:2 r0:8]
# >       %31 = map add (%9, %30) : f32[wave:4 lane:32 r16:2 r0:8]
# >       yield (%31)
# >     }
# >     store @o[$1 * 32 + $r0 + $r1 * 8 + $r2 * 16 + ($thread % 4) * 2] (%8)
# >   }
# > }
