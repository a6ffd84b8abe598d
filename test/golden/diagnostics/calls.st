fn scaled(x, factor=2) { return x * factor }
fn inner(a, b) { return a + b }
fn outer(a, b) { return inner(a, b) * 2 }

kernel k(x: f32[4, 8], h: f16[4], b: bf16[4], n: i32[4]) -> (y: f32[4, 8]) {
  a = scaled()
  a = scaled(x, 1, 2)
  a = scaled(x, facter=1)
  a = sum(x, dim=0)
  a = bf16(x, saturate=false)
  a = scaled(x, x=x)
  a = sum(axis=0, x)
  a, c = scaled(x)
  a = topk(x, 2) + 1
  # One report, with the calls that led there; what depends on it stays quiet.
  a = outer(h, b)
  c = outer(h, b) + a
  # A fault inside the library shows at the call.
  a = mean(n)
  a = softmax(x, axis=2)
  return c
}

# $ stc opt %s
# ! calls.st:2:27: error: '+' cannot mix f16 and bf16: neither holds every value of the other
# ! fn inner(a, b) { return a + b }
# !                           ^
# ! fix: cast one side: f32(a)
# ! calls.st:3:25: note: in 'inner', called here
# ! fn outer(a, b) { return inner(a, b) * 2 }
# !                         ^~~~~
# ! calls.st:16:7: note: in 'outer', called here
# !   a = outer(h, b)
# !       ^~~~~
# ! calls.st:6:7: error: 'scaled' needs an argument for 'x'
# !   a = scaled()
# !       ^~~~~~
# ! fix: write it as scaled(x, factor=...)
# ! calls.st:7:20: error: too many arguments: 'scaled' takes 2
# !   a = scaled(x, 1, 2)
# !                    ^
# ! fix: write it as scaled(x, factor=...)
# ! calls.st:8:17: error: 'scaled' has no parameter 'facter'
# !   a = scaled(x, facter=1)
# !                 ^~~~~~
# ! fix: did you mean 'factor'?
# ! calls.st:9:14: error: 'sum' has no parameter 'dim'
# !   a = sum(x, dim=0)
# !              ^~~
# ! fix: did you mean 'axis'?
# ! calls.st:10:15: error: 'bf16' has no parameter 'saturate'
# !   a = bf16(x, saturate=false)
# !               ^~~~~~~~
# ! fix: write it as bf16(x, noise=...)
# ! calls.st:11:17: error: 'x' is given twice
# !   a = scaled(x, x=x)
# !                 ^
# ! calls.st:12:19: error: an argument without a name cannot follow a named one
# !   a = sum(axis=0, x)
# !                   ^
# ! fix: write it as sum(x, axis=..., keepdims=...)
# ! calls.st:13:10: error: this gives 1 value, but there are 2 names to assign
# !   a, c = scaled(x)
# !          ^~~~~~~~~
# ! calls.st:14:7: error: this must be a tensor or a number, not 2 values
# !   a = topk(x, 2) + 1
# !       ^~~~~~~~~~
# ! fix: give each a name first: a, b = ...
# ! calls.st:19:7: error: 'mean' is not defined for i32
# !   a = mean(n)
# !       ^~~~
# ! fix: cast it: f32(...)
# ! calls.st:20:23: error: a tensor of rank 2 has no axis 2
# !   a = softmax(x, axis=2)
# !                       ^
# ! fix: its axes run from 0 to 1, or from -2 to -1
# status 1
