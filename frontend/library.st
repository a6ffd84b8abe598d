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
