const FOUR = 4

kernel unbound(x: f32[N // 2]) {}
kernel result_only(x: f32[ROWS]) -> (y: f32[ROW]) { return x }
kernel by_value(x: f32[n], n: i32) {}
kernel reserved(x: f32[max]) {}
kernel negative(x: f32[2 - FOUR]) {}
kernel fraction(x: f32[FOUR / 2]) {}
kernel not_a_type(x: FOUR[4]) {}
kernel ragged(q: mxfp4[4, 40]) {}
kernel scalars(q: mxfp4, strided s: f32) {}
kernel stride_name(strided x: f32[x_stride0, 4]) {}
kernel rank(x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1]) {}
kernel huge(x: f32[1 << 40, 1 << 40]) {}

# $ stc opt %s
# ! signatures.st:3:23: error: no parameter's shape gives the size 'N'
# ! kernel unbound(x: f32[N // 2]) {}
# !                       ^
# ! fix: use it in a parameter's shape, as in N, 2 * N or N + 1; or fix it with a const or -D N=...
# ! signatures.st:4:45: error: no parameter's shape gives the size 'ROW'
# ! kernel result_only(x: f32[ROWS]) -> (y: f32[ROW]) { return x }
# !                                             ^~~
# ! fix: did you mean 'ROWS'?
# ! signatures.st:5:24: error: a shape cannot depend on the parameter 'n'
# ! kernel by_value(x: f32[n], n: i32) {}
# !                        ^
# ! fix: remove the parameter: a run-time size needs no declaration
# ! signatures.st:6:24: error: a size cannot be named 'max'
# ! kernel reserved(x: f32[max]) {}
# !                        ^~~
# ! fix: rename it: the manifest's expressions must be valid Python
# ! signatures.st:7:24: error: the dimension -2 must not be negative
# ! kernel negative(x: f32[2 - FOUR]) {}
# !                        ^~~~~~~~
# ! signatures.st:8:24: error: a dimension must be an integer or a size, not the float 2
# ! kernel fraction(x: f32[FOUR / 2]) {}
# !                        ^~~~~~~~
# ! fix: '/' gives a float; divide integers with '//'
# ! signatures.st:9:22: error: this must be an element type such as bf16, not the integer 4
# ! kernel not_a_type(x: FOUR[4]) {}
# !                      ^~~~
# ! signatures.st:10:27: error: mxfp4 has blocks of 32 elements, so 40 must be a multiple of 32
# ! kernel ragged(q: mxfp4[4, 40]) {}
# !                           ^~
# ! signatures.st:11:16: error: 'q' has no axes, so it cannot be block-scaled
# ! kernel scalars(q: mxfp4, strided s: f32) {}
# !                ^
# ! signatures.st:11:34: error: 's' has no axes, so it cannot be strided
# ! kernel scalars(q: mxfp4, strided s: f32) {}
# !                                  ^
# ! signatures.st:12:28: error: a stride of 'x' is named 'x_stride0', and so is another size
# ! kernel stride_name(strided x: f32[x_stride0, 4]) {}
# !                            ^
# ! fix: rename one of them
# ! signatures.st:13:44: error: 'x' exceeds the rank limit of 8 axes
# ! kernel rank(x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1]) {}
# !                                            ^
# ! signatures.st:14:13: error: 'x' exceeds the limit of 2^56 elements
# ! kernel huge(x: f32[1 << 40, 1 << 40]) {}
# !             ^
# status 1
