# A Llama layer, for any weights that `@` takes. The sizes are SmolLM2-135M's; -D gives others.
const D = 576
const HIDDEN = 1536
const HEADS = 9
const KV_HEADS = 3
const HEAD = 64
const VOCABULARY = 49152
const EPS = 1e-5
const PAGE = 16
const QKV = (HEADS + 2 * KV_HEADS) * HEAD

fn rms_norm(x, w) {
  return bf16(x * rsqrt(mean(x * x, axis=-1, keepdims=true) + EPS) * w)
}

# Row t of `turns` has the cosines of token t's angles, then the sines.
fn rope(x, turns) {
  a, b = x[..., :HEAD // 2], x[..., HEAD // 2:]
  c, s = turns[:, None, :HEAD // 2], turns[:, None, HEAD // 2:]
  return bf16(concat([a * c - b * s, b * c + a * s], axis=-1))
}

# The queries, and the caches with the new keys and values in their slots.
fn before_attention(x, norm, w_qkv, turns, slots, k_cache, v_cache) {
  heads = reshape(rms_norm(x, norm) @ transpose(w_qkv), [shape(x, 0), QKV // HEAD, HEAD])
  k_cache[slots] = rope(heads[:, HEADS:HEADS + KV_HEADS], turns)
  v_cache[slots] = bf16(heads[:, HEADS + KV_HEADS:])
  return rope(heads[:, :HEADS], turns), k_cache, v_cache
}

fn after_attention(x, o, w_o, norm, w_gate, w_up, w_down) {
  x += o @ transpose(w_o)
  n = rms_norm(x, norm)
  return x + bf16(silu(n @ transpose(w_gate)) * (n @ transpose(w_up))) @ transpose(w_down)
}

fn pages(cache, table) {
  paged = reshape(cache, [-1, PAGE, KV_HEADS, HEAD])[table]
  return transpose(reshape(paged, [shape(table, 0), shape(table, 1) * PAGE, KV_HEADS, HEAD]), [0, 2, 1, 3])
}

# Row t of `table` lists the pages of token t's sequence.
fn attention(q, k_cache, v_cache, table, positions) {
  tokens = shape(q, 0)
  scores = reshape(q, [tokens, KV_HEADS, HEADS // KV_HEADS, HEAD]) @ transpose(pages(k_cache, table))
  visible = iota(shape(scores, -1)) <= positions[:, None, None, None]
  o, lse = attend(where(visible, scores * rsqrt(HEAD), -inf), pages(v_cache, table))
  return bf16(reshape(o, [tokens, HEADS * HEAD]))
}
