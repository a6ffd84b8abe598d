# The library: the functions that are written in the language itself. A program's own fn of the
# same name takes precedence.

fused fn clamp(x, lo, hi) {
  return minimum(maximum(x, lo), hi)
}

fused fn relu(x) {
  return maximum(x, 0)
}

fused fn silu(x) {
  return x * sigmoid(x)
}

# 1 + erf(x / sqrt(2)) cancels for negative x, so this computes the normal distribution's tail
# itself. The polynomial is a minimax fit of tail(a) * exp(a * a / 2), with a relative error of
# 2.1e-7; past a = 14.5 the tail is 0 in f32.
fused fn gelu(x) {
  a = minimum(abs(x), 15)
  t = reciprocal(fma(0.3125, a, 1))
  p = fma(fma(fma(0.0353271096, t, -0.135798334), t, 0.140350084), t, -0.00451617323)
  p = fma(fma(fma(fma(p, t, 0.105398407), t, 0.109673471), t, 0.124903182), t, 0.124662356)
  loss = a * t * p * exp(-0.5 * a * a)
  return where(x < 0, -loss, x - loss)
}

# 0.5 * (1 + tanh(u)) is 1 / (1 + exp(-2 * u)), which is cheaper and does not cancel for negative x.
fused fn gelu_tanh(x) {
  scale = -2 * sqrt(2 / 3.141592653589793) / log(2)
  return x * reciprocal(1 + exp2(x * fma(scale * 0.044715, x * x, scale)))
}

fused fn softmax(x, axis=-1) {
  e = exp(x - max(x, axis, keepdims=true))
  return e / sum(e, axis, keepdims=true)
}

fused fn mean(x, axis=None, keepdims=false) {
  return sum(x, axis, keepdims) / size(x, axis)
}

fn any(x, axis=None, keepdims=false) {
  return max(bool(x), axis, keepdims)
}

fn all(x, axis=None, keepdims=false) {
  return min(bool(x), axis, keepdims)
}

# Near 0 this is the series of 2 * atanh(s), arranged so that its largest term is x itself.
fused fn log1p(x) {
  s = x / (2 + x)
  z = s * s
  tail = z * fma(fma(fma(fma(2 / 11, z, 2 / 9), z, 2 / 7), z, 2 / 5), z, 2 / 3)
  return where(-0.4 < x < 0.7, x - s * (x - tail), log(1 + x))
}

# Near 0 this is the Taylor series.
fused fn expm1(x) {
  p = fma(fma(fma(fma(1 / 39916800, x, 1 / 3628800), x, 1 / 362880), x, 1 / 40320), x, 1 / 5040)
  p = fma(fma(fma(fma(fma(p, x, 1 / 720), x, 1 / 120), x, 1 / 24), x, 1 / 6), x, 1 / 2)
  return where(abs(x) < 1, x * fma(p, x, 1), exp(x) - 1)
}

# `topk` puts the lower index first on a tie. Reversed on both sides, it still does.
fn sort(x, descending=false) {
  n, step = shape(x, -1), where(_direction(descending), 1, -1)
  values, indices = topk(x[..., ::step], n)
  return values[..., ::step], where(descending, indices, n - 1 - indices[..., ::-1])
}

# Bisection. The exponent of a float counts the bits of n, and NaN sorts last.
fn searchsorted(sorted, x, right=false) {
  table = _table(sorted)
  low, high = full(shape(x), 0), full(shape(x), i32(size(sorted)))
  for halving in 0..(bitcast(f32(size(sorted)), i32) >> 23) - 126 {
    middle = low + ((high - low) >> 1)
    s = table[middle]
    is_before = where(right, (s <= x) | (x != x), (s < x) | ((x != x) & (s == s))) & (middle < high)
    low, high = where(is_before, middle + 1, low), where(is_before, high, middle)
  }
  return low
}

# Philox4x32-10, of Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
fn random(seeds, n) {
  key0, key1 = u32(seeds)[..., None], u32(seeds >> 32)[..., None]
  counters = u32(iota(ceil_div(n, 4)))
  zeros = full(shape(key0 + counters), u32(0))
  a, b, c, d = zeros + counters, zeros, zeros, zeros
  for step in 0..10 {
    p, q = i64(a) * 0xD2511F53, i64(c) * 0xCD9E8D57
    a = u32(q >> 32) ^ b ^ (key0 + u32(step) * 0x9E3779B9)
    c = u32(p >> 32) ^ d ^ (key1 + u32(step) * 0xBB67AE85)
    b, d = u32(q), u32(p)
  }
  j = iota(n)
  word = where(j % 4 < 2, where(j % 4 == 0, a[..., j // 4], b[..., j // 4]),
               where(j % 4 == 2, c[..., j // 4], d[..., j // 4]))
  return f32(word >> 8) * 2.0 ** -24
}

fn round_up(n, multiple) {
  return ceil_div(n, multiple) * multiple
}

# The layout in which AMD's matrix products read a matrix of block scales. The result has the
# padded shape, [round_up(rows, 256), round_up(columns, 8)].
fn amd_scale_layout(s) {
  rows, columns = round_up(shape(s, 0), 256), round_up(shape(s, 1), 8)
  tiles = reshape(pad(s, [rows, columns]), [rows // 32, 2, 16, columns // 8, 2, 4])
  return reshape(transpose(tiles, [0, 3, 5, 2, 4, 1]), [rows, columns])
}

# NVIDIA's: tiles of 128 x 4 scales, in each of which rows that are 32 apart lie side by side. The
# result has the padded shape, [round_up(rows, 128), round_up(columns, 4)].
fn nvidia_scale_layout(s) {
  rows, columns = round_up(shape(s, 0), 128), round_up(shape(s, 1), 4)
  tiles = reshape(pad(s, [rows, columns]), [rows // 128, 4, 32, columns // 4, 4])
  return reshape(transpose(tiles, [0, 3, 2, 1, 4]), [rows, columns])
}
