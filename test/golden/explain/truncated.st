# The user's cast is told apart from those that --truncate-float adds.
kernel truncated(x: f32[M, 64], w: bf16[64]) -> (y: f32[M, 64], z: f16[M, 64]) {
  y = exp(x) * w
  return y, f16(x + 1)
}

# $ stc %s --target=sm_90 --truncate-float=f16:exp --explain -o /dev/null | sed '/^  launch/,$d'
# > kernel truncated of truncated.st, on sm_90, under promote
# >
# >   3 | y = exp(x) * w
# >     |   widens            f16 -> f32   in hardware  a value of line 3, --truncate-float
# >     |   widens            bf16 -> f32  in hardware  'w'
# >     |   rounding removed  f32 -> f16                exp: stays in f32
# >     |   rounding kept     f32 -> f16   in hardware  --truncate-float: a cast always rounds
# >
# >   4 | return y, f16(x + 1)
# >     |   rounding kept     f32 -> f16   in hardware  a cast always rounds
# >
