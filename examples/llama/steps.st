# What a step needs besides the layers' products. Each of T tokens names one of B sequences, and its
# position in that.
import "model.st"

kernel embed(tokens: i32[T], sequences: i32[T], positions: i32[T], table: i32[B, PAGES],
             embedding: bf16[VOCABULARY, D], frequencies: f32[HEAD // 2])
    -> (x: f32[T, D], turns: f32[T, HEAD], slots: i32[T]) {
  angles = f32(positions[:, None]) * frequencies
  slots = table[sequences, positions // PAGE] * PAGE + positions % PAGE
  return f32(embedding[tokens]), concat([cos(angles), sin(angles)], axis=-1), slots
}

kernel prefill(q: bf16[T, HEADS, HEAD], k_cache: bf16[P * PAGE, KV_HEADS, HEAD], v_cache: bf16[P * PAGE, KV_HEADS, HEAD],
               table: i32[B, PAGES], sequences: i32[T], positions: i32[T]) -> (o: bf16[T, HEADS * HEAD]) {
  return attention(q, k_cache, v_cache, table[sequences], positions)
}

# With one token for each sequence, there are no tokens to bring together.
kernel decode(q: bf16[B, HEADS, HEAD], k_cache: bf16[P * PAGE, KV_HEADS, HEAD], v_cache: bf16[P * PAGE, KV_HEADS, HEAD],
              table: i32[B, PAGES], positions: i32[B]) -> (o: bf16[B, HEADS * HEAD]) {
  return attention(q, k_cache, v_cache, table, positions)
}

# `last` has each sequence's last token.
kernel logits(x: f32[T, D], last: i32[B], positions: i32[T], norm: bf16[D], head: bf16[VOCABULARY, D])
    -> (logits: f32[B, VOCABULARY], next_positions: i32[B]) {
  return rms_norm(x[last], norm) @ transpose(head), positions[last] + 1
}

kernel greedy(logits: f32[B, VOCABULARY]) -> (tokens: i32[B]) {
  return argmax(logits, axis=-1)
}

# A draw depends on the seed and the position, and not on the batch.
kernel sample(logits: f32[B, VOCABULARY], positions: i32[B], seed: i32, temperature: f32, top_p: f32)
    -> (tokens: i32[B]) {
  p, order = sort(softmax(logits / temperature), descending=true)
  kept = cumsum(where(cumsum(p, axis=-1) - p < top_p, p, 0), axis=-1)
  u = random(i64(seed) << 32 | i64(positions), 1)
  return take_along_axis(order, argmax(i32(kept > u * kept[:, -1:]), axis=-1, keepdims=true))[:, 0]
}
