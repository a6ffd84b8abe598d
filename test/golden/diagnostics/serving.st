kernel k(x: f32[M, 8], b: mxfp4[M, 32], i: i32[M]) -> (y: f32[M, 8]) {
  a = rand(M)
  a = argsort(x)
  a = matmul(x, x)
  a = srot(x)
  a = roll(x)
  a = gather(x, i, fill=x)
  a = gather(b, i, fill=1)
  a = gather(i, i, fill=0.5)
  a = scatter_add(i, i, x[:, 0])
  a = scatter_add(x > 0, i, true)
  a = sort(1)
  a = searchsorted(x, x)
  a = random(x, 4)
  a = bf16(x, noise=i)
  a = f8e8m0fnu(x, round=up, noise=x)
  a = i8(x, noise=x)
  a = sort(x, descending=x)
  return x
}

kernel squared(x: f32[N * N + 1]) -> (y: f32) { return sum(x) }

# $ stc opt %s
# ! serving.st:2:7: error: unknown function 'rand'
# !   a = rand(M)
# !       ^~~~
# ! fix: did you mean 'random'?
# ! serving.st:3:7: error: unknown function 'argsort'
# !   a = argsort(x)
# !       ^~~~~~~
# ! fix: did you mean 'sort'?
# ! serving.st:4:7: error: unknown function 'matmul'
# !   a = matmul(x, x)
# !       ^~~~~~
# ! fix: write it as a @ b
# ! serving.st:5:7: error: unknown function 'srot'
# !   a = srot(x)
# !       ^~~~
# ! fix: did you mean 'sort'?
# ! serving.st:6:7: error: unknown function 'roll'
# !   a = roll(x)
# !       ^~~~
# ! serving.st:7:25: error: 'fill' must be a scalar, not f32[M, 8]
# !   a = gather(x, i, fill=x)
# !                         ^
# ! serving.st:8:25: error: only 0 can fill mxfp4[M, 32]
# !   a = gather(b, i, fill=1)
# !                         ^
# ! fix: cast it to a float type first
# ! serving.st:9:25: error: this is f32, but the tensor that is gathered is i32
# !   a = gather(i, i, fill=0.5)
# !                         ^~~
# ! fix: cast it: i32(0.5)
# ! serving.st:10:25: error: this is f32, but the tensor that it goes into is i32
# !   a = scatter_add(i, i, x[:, 0])
# !                         ^~~~~~~
# ! fix: cast it: i32(x[:, 0])
# ! serving.st:11:7: error: 'scatter_add' is not defined for bool
# !   a = scatter_add(x > 0, i, true)
# !       ^~~~~~~~~~~
# ! fix: cast it: i32(x > 0)
# ! serving.st:12:7: error: a scalar has no axis -1
# !   a = sort(1)
# !       ^~~~
# ! serving.st:13:7: error: the table to search must have one axis, but is f32[M, 8]
# !   a = searchsorted(x, x)
# !       ^~~~~~~~~~~~
# ! serving.st:14:7: error: 'random' is not defined for f32
# !   a = random(x, 4)
# !       ^~~~~~
# ! fix: cast it: i32(x)
# ! serving.st:15:21: error: 'noise' must be floats in [0, 1), not i32[M]
# !   a = bf16(x, noise=i)
# !                     ^
# ! fix: random(seeds, n) gives those
# ! serving.st:16:26: error: 'round' and 'noise' both say how to round
# !   a = f8e8m0fnu(x, round=up, noise=x)
# !                          ^~
# ! fix: drop one of them
# ! serving.st:17:13: error: 'i8' has no parameter 'noise'
# !   a = i8(x, noise=x)
# !             ^~~~~
# ! fix: write it as i8(x)
# ! serving.st:18:26: error: 'descending' must be true or false, not f32[M, 8]
# !   a = sort(x, descending=x)
# !                          ^
# ! serving.st:22:23: error: no parameter's shape gives the size 'N'
# ! kernel squared(x: f32[N * N + 1]) -> (y: f32) { return sum(x) }
# !                       ^
# ! fix: use it in a parameter's shape, as in N, 2 * N or N + 1; or fix it with a const or -D N=...
# status 1
